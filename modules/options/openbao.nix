# How the pods reach OpenBao.
{ lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
in
{
  options.fediversity.k8s.agentUnits = mkOption {
    type = types.lazyAttrsOf types.raw;
    default = { };
    internal = true;
    description = "The agents that run as units, by the unit's name. See `nix/image/agent.nix`.";
  };
  options.fediversity.k8s.openbao = {
    address = mkOption {
      type = types.nullOr types.nonEmptyStr;
      default = null;
      example = "https://bao.example.org:8200";
      description = "The URL of the server. Secrets need it.";
    };
    caCertificate = mkOption {
      type = types.nullOr types.nonEmptyStr;
      default = null;
      example = lib.literalExpression "builtins.readFile ./bao-ca.pem";
      description = "The PEM text of the authority that signed the server's certificate. `null` trusts the public authorities.";
    };
    authPath = mkOption {
      type = types.nonEmptyStr;
      default = "kubernetes";
      example = "kubernetes-production";
      description = "The mount of the Kubernetes auth method.";
    };
    audience = mkOption {
      type = types.nonEmptyStr;
      default = "openbao";
      example = "vault";
      description = "The audience of the tokens with which pods log in.";
    };
    refreshSeconds = mkOption {
      type = types.ints.between 1 86400;
      default = 60;
      example = 300;
      description = "How often a pod reads a secret again that has no lease, such as an entry of KV.";
    };
    nodePolicy = mkOption {
      type = types.attrsOf (types.listOf types.nonEmptyStr);
      default = { };
      example."kv/data/mastodon" = [ "read" ];
      description = "What the pods of the node's image may do in OpenBao: capabilities by path.";
    };
    package = lib.mkPackageOption pkgs "openbao" { };
  };
}
