# The units of `fediversity.k8s.external`, and the entrances that lead to the servers in their place.
#
# A family may say more in the fact `replacement`. The fields are those of `usual` below.
{
  config,
  lib,
  syntax,
  names,
  accounts,
  units,
  ...
}:
let
  inherit (config.fediversity) k8s;
  known = lib.importJSON ../../families/servers.json;

  complete =
    name: settings:
    let
      unit = units.byName.${name};
      isIt = word: name == word || lib.hasSuffix "-" word && lib.hasPrefix word name;
      usualPorts = lib.catAttrs "port" (lib.filter (it: lib.any isIt it.units) known);
      usual = {
        sockets = [ ];
        ports = if unit.facts.ports == [ ] then usualPorts else unit.facts.ports;
        # Whether a user outside the unit's group may use its socket.
        admitsAnyone = true;
        # Whether TLS comes before the first byte of its protocol.
        startsWithTls = true;
        # From a login's `host`, `port`, `authority` and `directory` to the `program`, `configuration`
        # and `socket` of the proxy that logs its user in.
        proxy = null;
        # The users who have no password, since the server asks its socket who they are.
        peerUsers = [ ];
        # What its set-up makes, each as a phrase.
        needs = [ ];
      };
      stated = usual // unit.facts.replacement;
      bridges = lib.filter (it: it.unit == name) (lib.attrValues k8s.bridges);
      ofBridges = field: lib.remove null (lib.catAttrs field bridges);
      ports = lib.unique (stated.ports ++ ofBridges "port");
    in
    stated
    // settings
    // {
      inherit name unit;
      port = lib.defaultTo (lib.head (usualPorts ++ ports ++ [ 0 ])) settings.port;
      endpoints =
        map (socket: { inherit socket; }) (lib.unique (stated.sockets ++ ofBridges "socket"))
        ++ map (port: { inherit port; }) ports;
    };
  # The rule `unknown-unit` reports the others.
  servers = lib.mapAttrs complete (lib.filterAttrs (name: _: units.byName ? ${name}) k8s.external);

  # The steps that set the server up as its own user. They run only if that user has a login.
  stepsOf =
    server:
    let
      inherit (server.unit) user;
      isOwn =
        it: it == server.unit.unit || it == "${server.name}.target" || lib.hasPrefix "${server.name}-" it;
      isStep =
        unit:
        unit.user == user
        && syntax.valueIn unit.settings "Type" == "oneshot"
        && !config.systemd.timers ? ${unit.name}
        && lib.any isOwn (syntax.listIn unit.settings [ "After" ]);
    in
    lib.optionals (user != "root" && !server.logins ? ${user}) (lib.filter isStep units.all);

  uidOf = unit: toString (accounts.identityOf unit).uid;
  isAdmitted =
    server: unit:
    let
      own = accounts.identityOf unit;
    in
    server.admitsAnyone
    || own.uid == 0
    || unit.worker.user == server.unit.user
    || lib.elem (accounts.identityOf server.unit).gid ([ own.gid ] ++ own.groups);

  loginsOf =
    pod: server:
    lib.mapAttrsToList (
      user: secret:
      let
        directory = "${names.BRIDGES}/login-${
          builtins.substring 0 12 (builtins.hashString "sha256" "${server.name}/${user}")
        }";
        authority =
          if server.caSecret == null then
            "/etc/ssl/certs/ca-certificates.crt"
          else
            "${names.BRIDGE_SECRETS}/${server.caSecret}/${names.AUTHORITY_KEY}";
      in
      server.proxy (server // { inherit authority directory; })
      // {
        inherit user secret directory;
        inherit (server) caSecret;
        uid = toString (accounts.uids.${user} or (accounts.ofName user));
      }
    ) (lib.filterAttrs (user: _: server.proxy != null && mayRunAs pod user) server.logins);
  # Root may become another user, and a command with `+` runs as root.
  mayRunAs = pod: user: lib.any (it: it.worker.user == user || becomes user it) pod.members;
  becomes =
    user: unit:
    unit.user == "root" && lib.hasInfix user unit.script
    || user == "root" && lib.any (lib.hasPrefix "+") (lib.splitString "\n" unit.script);

  # A server of data or of the web is no client, and need not restart for a new entry.
  mayBeClient = unit: !unit.facts.servesWeb && !(unit.facts.ownData.isServer or false);

  entrancesOf =
    pod: server:
    let
      clients = lib.filter mayBeClient pod.members;
      routesAt =
        endpoint:
        if server.proxy != null then
          lib.listToAttrs (map (it: lib.nameValuePair it.uid { inherit (it) socket; }) (loginsOf pod server))
        else
          lib.genAttrs
            (
              if endpoint ? port || server.admitsAnyone then
                lib.optional (clients != [ ]) "any"
              else
                map uidOf (lib.filter (isAdmitted server) pod.members)
            )
            (_: {
              inherit (server) port;
            });
      wire =
        if server.proxy != null then
          "login"
        else if server.caSecret != null then
          { tls = server.caSecret; }
        else
          "plain";
    in
    lib.filter (it: it.routes != { }) (
      lib.imap0 (index: endpoint: {
        name = "${server.name}.${toString index}";
        unit = server.name;
        inherit (server) host;
        inherit endpoint wire;
        routes = routesAt endpoint;
      }) server.endpoints
    );
  ofEach = find: pod: lib.concatMap (find pod) (lib.attrValues servers);
in
{
  # The names of the units that run in no pod.
  units =
    lib.attrNames k8s.external ++ lib.catAttrs "name" (lib.concatMap stepsOf (lib.attrValues servers));

  entrancesOf = ofEach entrancesOf;
  loginsOf =
    pod:
    map (
      it:
      removeAttrs it [
        "socket"
        "uid"
      ]
    ) (ofEach loginsOf pod);

  # `Replacement` of `src/node/external.rs`.
  described = lib.mapAttrs (_: server: {
    inherit (server) needs peerUsers startsWithTls;
    takesLogins = server.proxy != null;
    hasEndpoint = server.endpoints != [ ] && server.port != 0;
    steps = lib.catAttrs "name" (stepsOf server);
  }) servers;
}
