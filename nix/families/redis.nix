# Redis and Valkey, with one unit for each entry of `services.redis.servers`.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) once;
  servers = lib.filterAttrs (_: server: server.enable) config.services.redis.servers or { };
  unitOf = name: if name == "" then "redis" else "redis-${name}";
  forServers =
    define:
    lib.mkIf (servers != { }) (
      lib.mapAttrs' (name: server: lib.nameValuePair (unitOf name) (define server)) servers
    );
in
{
  fediversity.podRoles = {
    facts = forServers (
      _: once "it is a server that others share, and each copy would have its own data"
    );
    ownData = forServers (server: {
      isServer = true;
      directories = [ server.settings.dir ];
    });
  };
}
