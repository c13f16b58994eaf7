# One split of one application, as a node: `import ./node.nix ./apps/atuin.nix "naive"`.
# The split "none" is the naive one with no roles and no lists: what `pod-roles split` starts from.
file: split:
{ lib, pkgs, ... }:
let
  unlessNone = lib.optionalAttrs (split != "none");
  # The main pod serves this port, at the Service `node`.
  serve = name: port: {
    networking.firewall.allowedTCPPorts = [ port ];
    fediversity.k8s.served.ports.${name} = { inherit port; };
  };
  # The pieces of which the file of an application is made.
  app = import file {
    inherit lib pkgs serve;
    role =
      name: replicas: units:
      unlessNone {
        fediversity.podRoles.roles.${name} = { inherit replicas; };
        fediversity.podRoles.units.${name} = units;
      };
    main = units: unlessNone { fediversity.podRoles.mainUnits = units; };
    shared = units: unlessNone { fediversity.podRoles.sharedUnits = units; };
    # A role serves this port, at the Service `node-<role>`.
    expose = role: port: {
      networking.firewall.allowedTCPPorts = [ port ];
      fediversity.podRoles.roles = unlessNone {
        ${role}.ports."tcp-${toString port}" = { inherit port; };
      };
    };
    proxy = address: {
      services.nginx.enable = true;
      services.nginx.virtualHosts."example.org".locations."/".proxyPass = "http://${address}";
      fediversity.podRoles.mainUnits = lib.optional (split != "none") "nginx";
    };
    postgres = {
      imports = [ (serve "postgres" 5432) ];
      services.postgresql = {
        enable = true;
        enableTCPIP = true;
        authentication = "host all all 10.0.0.0/8 scram-sha-256";
      };
    };
    redis = name: {
      imports = [ (serve "redis" 6379) ];
      services.redis.servers.${name} = {
        enable = true;
        bind = "0.0.0.0";
        port = lib.mkForce 6379;
        requirePassFile = "/run/secrets/redis";
      };
    };
  };
in
{
  imports = app.both ++ app.${if split == "none" then "naive" else split};
  networking.hostName = "node";
  system.stateVersion = "26.05";
}
