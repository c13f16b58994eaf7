# The options that the basic rules read, as data. `src/node/mod.rs` has the same shape.
{
  config,
  lib,
  services,
  external,
  ...
}:
let
  cfg = config.fediversity.podRoles;

  # NixOS joins the names of a service, its sub-services and its units with dashes.
  unitsOf =
    prefix: service:
    let
      below = name: if name == "" then prefix else "${prefix}-${name}";
    in
    map below (lib.attrNames service.systemd.services)
    ++ lib.concatLists (lib.mapAttrsToList (name: unitsOf (below name)) service.services);

  openPorts = lib.getAttrs [
    "allowedTCPPorts"
    "allowedTCPPortRanges"
    "allowedUDPPorts"
    "allowedUDPPortRanges"
  ];
  inherit (config.networking) firewall;
in
{
  name = config.networking.hostName;
  inherit (cfg)
    method
    roles
    units
    mainUnits
    sharedUnits
    machineUnits
    readinessExempt
    ;
  systemdServices = services;
  replacements = external.described;
  services = lib.mapAttrs (_: service: {
    inherit (service) environment;
    companion = lib.mapNullable toString service.companion;
  }) cfg.services;
  k8s = {
    inherit (config.fediversity.k8s)
      namespace
      registry
      resources
      served
      external
      runtime
      pods
      openbao
      ;
  };

  modularServices = lib.mapAttrs unitsOf (config.system.services or { });
  firewall = openPorts firewall // {
    inherit (firewall) enable trustedInterfaces;
    interfaces = lib.mapAttrs (_: openPorts) firewall.interfaces;
  };
}
