# The facts that many families state. Where two families speak of one unit, a reason of its own beats
# SQLite, and both beat `scales`. A plain definition of the operator beats all three.
lib: rec {
  once = reason: { runsOnce = lib.mkDefault reason; };

  # Any number of copies can run. Their files and servers must still be shared.
  scales.runsOnce = lib.mkOverride 1100 false;

  # It keeps its data in files that no other process may open. A `StateDirectory=` needs no mention
  # among the directories, here and below.
  dataServer =
    directories:
    once "it is a server that others share, and each copy would have its own data"
    // {
      ownData = {
        isServer = true;
        directories = map toString directories;
      };
    };

  sqlite = directories: {
    runsOnce = lib.mkOverride 1050 "it keeps its records in SQLite, whose locks do not hold between hosts";
    ownData.directories = map toString directories;
  };

  # For options that name the kind of database in `type`, and its file in `path`.
  sqliteIfChosen =
    database:
    lib.mkIf (lib.hasPrefix "sqlite" database.type) (
      sqlite (lib.optional (lib.hasPrefix "/" database.path or "") (dirOf database.path))
    );

  # For the options of Gitea and its fork. Git goes through the node's sshd, unless they have their own.
  forge =
    cfg:
    let
      inherit (cfg.settings) server;
      hasOwnSsh = server.START_SSH_SERVER or false;
    in
    lib.mkMerge [
      (sqliteIfChosen cfg.database)
      {
        servesSsh = lib.optional (!server.DISABLE_SSH && !hasOwnSsh) cfg.stateDir;
        ports = lib.optional hasOwnSsh (server.SSH_LISTEN_PORT or server.SSH_PORT);
      }
    ];

  # `address:port` for a line `{ addr, port }`, whose port is optional.
  addresses =
    usualPorts: line:
    let
      isBareIpv6 = builtins.match "[0-9a-fA-F:]*:[0-9a-fA-F:]*" line.addr != null;
      host = if isBareIpv6 then "[${line.addr}]" else line.addr;
    in
    if lib.hasPrefix "unix:" line.addr then
      [ line.addr ]
    else
      map (port: "${host}:${toString port}") (
        if line.port or null == null then usualPorts else [ line.port ]
      );
}
