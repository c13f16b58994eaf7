# A script goes with the data that it prepares, and one about the machine stays there.
# flags: --scale notes=1
# module: units.notes = [ "notes" "activate-seed" ]
# module: machineUnits = [ "activate-diff" "activate-postBootCommands" ]
{ lib, ... }:
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  networking.useDHCP = lib.mkForce true;
  systemd.services.notes.serviceConfig = {
    ExecStart = "/bin/notes";
    StateDirectory = "notes";
  };
  systemd.services.other.serviceConfig.ExecStart = "/bin/other";
  system.activationScripts = {
    seed = "touch /var/lib/notes/seen";
    diff.text = "readlink /run/current-system";
  };
  boot.postBootCommands = "echo 1 > /sys/module/zswap/parameters/enabled";
}
