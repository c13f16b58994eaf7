# What options tell of the configuration file of a service, as a list of `[ key value ]`, and
# whether that file is the whole application's.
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

  redis = services.redis.servers.${lib.removePrefix "-" (lib.removePrefix "redis" unit)} or null;

  hostsOf = server: lib.attrValues server.virtualHosts;
  nginx = {
    upstream = lib.concatMap (upstream: lib.attrNames upstream.servers) (
      lib.attrValues services.nginx.upstreams
    );
    locations = map (location: {
      inherit (location) proxyPass alias extraConfig;
    }) (lib.concatMap (host: lib.attrValues host.locations) (hostsOf services.nginx));
  };
in
if unit == "nginx" && services.nginx.enable then
  { configuration = leaves [ ] nginx; }
else if unit == "caddy" && services.caddy.enable then
  {
    configuration = leaves [ "extraConfig" ] (map (host: host.extraConfig) (hostsOf services.caddy));
  }
else if lib.head parts == "redis" && redis != null then
  { configuration = leaves [ ] redis.settings; }
else if application != null && !has "settings" unit then
  {
    configuration = leaves [ ] services.${application}.settings;
    sharesConfiguration = true;
  }
else
  { configuration = own "settings" [ ] ++ own "port" [ "port" ]; }
