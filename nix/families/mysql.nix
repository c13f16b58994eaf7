import ./family.nix "mysql" (
  {
    cfg,
    lib,
    dataServer,
    ...
  }:
  let
    users = lib.catAttrs "name" cfg.ensureUsers;
    databases = cfg.ensureDatabases ++ lib.catAttrs "name" cfg.initialDatabases;
  in
  {
    mysql = dataServer [ cfg.dataDir ] // {
      clients = users ++ databases;
      replacement = {
        sockets = [ "/run/mysqld/mysqld.sock" ];
        ports = [ (lib.toInt (toString cfg.settings.mysqld.port or 3306)) ];
        # Its protocol turns to TLS only after a greeting, so that is left to the clients.
        startsWithTls = false;
        peerUsers = users;
        needs = map (it: "the database `${it}`") databases ++ map (it: "the user `${it}`") users;
      };
    };
  }
)
