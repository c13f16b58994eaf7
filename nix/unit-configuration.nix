# What options tell of the configuration file of a service, as a list of `[ key value ]`.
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

  # `services.a` for the units `a` and `a-worker`, if the module that declares it defines the unit.
  parts = lib.splitString "-" unit;
  prefixes = map (count: lib.concatStringsSep "-" (lib.take count parts)) (
    lib.reverseList (lib.range 1 (lib.length parts))
  );
  defines =
    option:
    lib.any (
      { file, value }: lib.elem file option.declarations && value ? ${unit}
    ) options.systemd.services.definitionsWithLocations;
  has =
    key: name:
    options.services ? ${name}.${key}.declarations && defines options.services.${name}.${key};
  owner = lib.findFirst (has "settings") null prefixes;

  conventional =
    lib.optionals (owner != null) (leaves [ ] services.${owner}.settings)
    ++ lib.optionals (has "port" unit) (leaves [ "port" ] services.${unit}.port);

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
  leaves [ ] nginx
else if unit == "caddy" && services.caddy.enable then
  leaves [ "extraConfig" ] (map (host: host.extraConfig) (hostsOf services.caddy))
else if lib.head parts == "redis" && redis != null then
  leaves [ ] redis.settings
else
  conventional
