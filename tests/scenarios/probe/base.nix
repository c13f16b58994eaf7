# What the probe nodes share. The module argument `probe` gives the command of a probe program.
{ lib, busybox, ... }:
let
  probe =
    arguments:
    [
      "${busybox}/bin/sh"
      "${./probe.sh}"
      "${busybox}/bin"
    ]
    ++ arguments;
  unit =
    arguments: settings:
    lib.recursiveUpdate { serviceConfig.ExecStart = toString (probe arguments); } settings;
in
{
  _module.args.probe = {
    command = probe;
    inherit unit;
    daemon = program: settings: unit [ program ] ({ wantedBy = [ "multi-user.target" ]; } // settings);
  };

  networking.hostName = "probe";
  system.stateVersion = "26.05";
  documentation.enable = false;

  # Puts busybox at /run/busybox, for the scenarios.
  systemd.services.probe-shared = unit [ "tools" ] {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.Type = "oneshot";
    serviceConfig.RemainAfterExit = true;
  };
  fediversity.podRoles.sharedUnits = [ "probe-shared" ];
}
