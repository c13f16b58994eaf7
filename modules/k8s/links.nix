# Opens the firewall of the pods that boot systemd to the node's bridges and waits.
{ config, lib, ... }:
let
  names = import ../../nix/names.nix;
  booting = lib.filter (pod: pod.kind == "systemd") (lib.attrValues config.system.build.podRoles.pods);
  portsOf =
    { isAwaited, exits, ... }:
    lib.optional isAwaited names.ORDER_PORT ++ lib.concatMap (it: lib.catAttrs "port" it.bridges) exits;
in
{
  networking.firewall.allowedTCPPorts = lib.concatMap (pod: portsOf pod.links.document) booting;
}
