# The type of one requested role.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  portNumber = types.ints.between 1 65535;
in
{
  options = {
    replicas = mkOption {
      type = types.ints.between 0 2147483647;
      default = 1;
      example = 2;
      description = "The number of pods.";
    };
    service = mkOption {
      type = types.nullOr types.str;
      default = null;
      example = "lldap";
      description = "A name in `system.services`. The pods then run the image of that modular service, with no systemd. Otherwise they run the image of the node.";
    };
    companion = mkOption {
      type = types.bool;
      default = false;
      example = true;
      description = "Whether each pod has a second container, which runs `fediversity.podRoles.services.<service>.companion`. It needs a service and secrets.";
    };
    ports = mkOption {
      type = types.attrsOf (types.submodule ./port.nix);
      default = { };
      example.ldaps.port = 6360;
      description = "The ports of the Service `<node>-<role>`, by name.";
    };
    metrics = mkOption {
      type = types.nullOr (
        types.submodule {
          options.port = mkOption {
            type = portNumber;
            example = 9100;
            description = "The TCP port of the metrics.";
          };
          options.path = mkOption {
            type = types.str;
            default = "/metrics";
            example = "/stats";
            description = "The HTTP path of the metrics.";
          };
        }
      );
      default = null;
      example.port = 9100;
      description = "Where each pod serves Prometheus metrics to the main pod.";
    };
    peers = mkOption {
      type = types.nullOr (
        types.submodule {
          options.port = mkOption {
            type = types.either portNumber types.str;
            example = "gossip";
            description = "The port at which the replicas reach each other: a number, or a name in `ports`.";
          };
        }
      );
      default = null;
      example.port = 7946;
      description = "Keeps the addresses of all replicas in `/run/peers/seeds`.";
    };
    secrets = mkOption {
      type = types.attrsOf (types.submodule ./secret.nix);
      default = { };
      example.jwt = {
        path = "kv/data/lldap";
        field = "jwt";
      };
      description = "The secrets from OpenBao, by the name of their file in `/run/secrets`. They need a service.";
    };
  };
}
