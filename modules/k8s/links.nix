# Opens the firewall of the pods that boot systemd to the node's bridges and waits. It opens their
# whole range, since the ports in use follow from the units, and the firewall is one of those.
{ config, lib, ... }:
let
  names = import ../../nix/names.nix;
in
{
  networking.firewall.allowedTCPPortRanges = lib.optional (config.fediversity.podRoles.roles != { }) {
    from = names.ORDER_PORT;
    to = 65535;
  };
}
