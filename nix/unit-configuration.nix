# What options tell of the configuration file of a service:
#
# - `configuration` is a list of `[ key value ]`.
# - `sharesConfiguration` says that the file is the whole application's.
# - `addressOptions` are the options that may hold an address at which the service listens, so that
#   a help can name the one to change.
{
  config,
  options,
  lib,
}:
unit:
let
  inherit (config) services;

  # The texts and numbers in a value. An option that has no value, or was removed, gives none.
  leaves =
    path: tree:
    let
      inherit (builtins.tryEval tree) success value;
      text = builtins.unsafeDiscardStringContext (toString value);
    in
    if !success || lib.length path > 6 then
      [ ]
    else if lib.isString value || lib.isInt value then
      [
        [
          (lib.concatStringsSep "." path)
          text
        ]
      ]
    else if lib.isList value then
      lib.concatMap (leaves path) value
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.concatLists (lib.mapAttrsToList (key: leaves (path ++ [ key ])) value)
    else
      [ ];

  # The options below `path` whose names speak of an address.
  addressOptions =
    path: tree:
    let
      inherit (builtins.tryEval tree) success value;
      data = builtins.tryEval (lib.deepSeq (literal value) (literal value));
    in
    if !success || lib.length path > 9 then
      [ ]
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.concatLists (lib.mapAttrsToList (key: addressOptions (path ++ [ key ])) value)
    else
      lib.optional
        ((lib.isString value || lib.isList value) && namesAddress (lib.last path) && data.success)
        {
          option = path;
          inherit (data) value;
        };
  namesAddress = key: builtins.match ".*(host|addr|bind|listen).*|ip" (lib.toLower key) != null;
  literal =
    value:
    if lib.isList value then
      map literal value
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.mapAttrs (_: literal) (lib.filterAttrs (_: part: part != null && part != [ ]) value)
    else if lib.isString value then
      builtins.unsafeDiscardStringContext value
    else if lib.isInt value || lib.isBool value then
      value
    else
      throw "A help cannot repeat this value.";
  addressOptionsAt =
    path: addressOptions ([ "services" ] ++ path) (lib.getAttrFromPath path services);

  # Whether `services.<name>.<key>` is a current option of the module that defines the unit.
  has =
    key: name:
    let
      option = options.services.${name}.${key} or null;
      defines = { file, value }: lib.elem file option.declarations && value ? ${unit};
    in
    lib.isOption option
    && !lib.elem (option.visible or true) [
      false
      "transparent"
    ]
    && lib.any defines options.systemd.services.definitionsWithLocations;

  # `a-worker` reads the settings of `services.a` if it runs as that application's user.
  parts = lib.splitString "-" unit;
  prefixes = map (count: lib.concatStringsSep "-" (lib.take count parts)) (
    lib.range 1 (lib.length parts - 1)
  );
  user = config.systemd.services.${unit}.serviceConfig.User or null;
  isApplication = name: has "settings" name && user == (services.${name}.user or name);
  application = lib.findFirst isApplication null (lib.reverseList prefixes);

  own = key: path: lib.optionals (has key unit) (leaves path services.${unit}.${key});

  ownOptions = options.services.${unit} or { };
  ownKeys = isWanted: lib.filter (key: isWanted key && has key unit) (lib.attrNames ownOptions);

  # Such as `passwordFile` and `dataDir`, where the node does not leave them at their defaults.
  isChosenPath =
    key:
    builtins.match ".*(File|Dir|Directory|Location)" key != null
    && ownOptions.${key}.highestPrio or defaultPriority < defaultPriority;
  defaultPriority = (lib.mkOptionDefault null).priority;
  isListenKey = key: builtins.match "port|(listen|bind)(Address|Port|IP)" key != null;

  poolName = lib.removePrefix "phpfpm-" unit;
  pool = services.phpfpm.pools.${poolName} or null;
  # A module that makes a pool of its own name runs its application there.
  poolSettings =
    let
      option = options.services.${poolName}.settings or null;
      isCurrent =
        lib.isOption option
        && lib.elem (option.visible or true) [
          true
          "shallow"
        ];
      makesPool = { file, value }: lib.elem file option.declarations && value ? ${poolName};
    in
    lib.optionals (
      isCurrent && lib.any makesPool options.services.phpfpm.pools.definitionsWithLocations
    ) (leaves [ ] services.${poolName}.settings);

  redisName = lib.removePrefix "-" (lib.removePrefix "redis" unit);
  redis = services.redis.servers.${redisName} or null;

  hostsOf = server: lib.attrValues server.virtualHosts;
  nginx = {
    upstream = lib.concatMap (upstream: lib.attrNames upstream.servers) (
      lib.attrValues services.nginx.upstreams
    );
    locations = map (location: {
      inherit (location)
        proxyPass
        alias
        root
        extraConfig
        ;
    }) (lib.concatMap (host: lib.attrValues host.locations) (hostsOf services.nginx));
    virtualHosts = map (
      host:
      {
        inherit (host) root basicAuthFile;
        listen = nginxAddresses host;
      }
      // lib.optionalAttrs (hasTls host && !host.enableACME && host.useACMEHost == null) {
        inherit (host) sslCertificate sslCertificateKey;
      }
    ) (hostsOf services.nginx);
  };
  hasTls = host: host.onlySSL || host.addSSL || host.forceSSL;
  nginxAddresses =
    host:
    let
      cfg = services.nginx;
      usualPorts =
        lib.optional (!host.onlySSL) cfg.defaultHTTPListenPort
        ++ lib.optional (hasTls host || host.rejectSSL) cfg.defaultSSLListenPort;
      lines =
        lib.findFirst (lines: lines != [ ])
          [ ]
          [
            host.listen
            cfg.defaultListen
            (map (addr: { inherit addr; }) host.listenAddresses)
            (map (addr: { inherit addr; }) cfg.defaultListenAddresses)
          ];
    in
    lib.concatMap (addresses usualPorts) lines;

  # `address:port` for a line `{ addr, port }` of nginx or OpenSSH, whose port is optional.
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
  sshd.listen = lib.concatMap (addresses services.openssh.ports) (
    if services.openssh.listenAddresses == [ ] then
      [ { addr = "0.0.0.0"; } ]
    else
      lib.filter (line: line.addr != null) services.openssh.listenAddresses
  );
in
if unit == "nginx" && services.nginx.enable then
  {
    configuration = leaves [ ] nginx;
    addressOptions = addressOptions [ "services" "nginx" ] {
      inherit (services.nginx) defaultListen defaultListenAddresses;
      virtualHosts = lib.mapAttrs (_: host: {
        inherit (host) listen listenAddresses;
      }) services.nginx.virtualHosts;
    };
  }
else if unit == "caddy" && services.caddy.enable then
  {
    configuration = leaves [ "extraConfig" ] (map (host: host.extraConfig) (hostsOf services.caddy));
  }
else if lib.removeSuffix "@" unit == "sshd" && services.openssh.enable then
  {
    configuration = leaves [ ] sshd;
    addressOptions = addressOptionsAt [
      "openssh"
      "listenAddresses"
    ];
  }
else if lib.head parts == "redis" && redis != null then
  {
    configuration =
      leaves [ ] redis.settings
      ++ lib.optional (redis.save == [ ] && !redis.appendOnly) [
        "persistence"
        "none"
      ];
    addressOptions = addressOptionsAt [
      "redis"
      "servers"
      redisName
      "bind"
    ];
  }
else if lib.head parts == "phpfpm" && pool != null then
  {
    configuration =
      leaves [ ] pool.settings
      ++ leaves [ ] pool.phpEnv
      ++ leaves [ "phpOptions" ] pool.phpOptions
      ++ leaves [ "root" ] (import ./pool-sites.nix { inherit config lib; } poolName)
      ++ poolSettings;
    addressOptions = addressOptionsAt [
      "phpfpm"
      "pools"
      poolName
      "settings"
    ];
  }
else if application != null && !has "settings" unit then
  {
    configuration = leaves [ ] services.${application}.settings;
    sharesConfiguration = true;
  }
else
  {
    configuration =
      own "settings" [ ]
      ++ lib.concatMap (key: own key [ key ]) (ownKeys (key: isListenKey key || isChosenPath key));
    addressOptions = lib.concatMap (
      key:
      addressOptionsAt [
        unit
        key
      ]
    ) (ownKeys (key: key == "settings" || namesAddress key && !lib.hasInfix "Host" key));
  }
