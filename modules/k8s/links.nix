# Opens the firewall of the pods that boot systemd to the node's waits and bridges. Bridges get their
# whole range, since the ports in use follow from the units, and the firewall is one of those.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (podRolesModel) names;
in
{
  networking.firewall.allowedTCPPortRanges = lib.optional (podRoles.roles != { }) {
    from = names.ORDER_PORT;
    to = if k8s.bridges == { } then names.ORDER_PORT else 65535;
  };
}
