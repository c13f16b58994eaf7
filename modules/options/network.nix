# What the pods serve, and to whom.
{ lib, ... }:
let
  inherit (lib) types;
  inherit (import ./helpers.nix lib) optional texts withDefault;
  sourcesOf = ports: {
    cidrs = texts [ "0.0.0.0/0" ] "The address ranges that may reach ${ports}.";
    namespaces = texts [ "ingress" ] "The namespaces whose pods may reach ${ports}.";
  };
  servedPort = types.submodule {
    imports = [ ./port.nix ];
    options.sources = optional (types.submodule { options = sourcesOf "this port"; }) {
      namespaces = [ "ingress" ];
    } "Replaces `served.sources` for this port. `{ }` admits only the node's own pods.";
  };
in
{
  options.fediversity.k8s.served = {
    ports = withDefault (types.attrsOf servedPort) { } {
      https.port = 443;
    } "The ports of the main pod, by name. They are on the Service `<node>`.";
    sources = sourcesOf "the served ports and the ports of the roles";
  };
}
