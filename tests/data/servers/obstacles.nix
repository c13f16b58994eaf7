# Each obstacle is listed with its way out, and nothing is written.
# exits: 1
# says: `PAMName=` of `sessions.service`
# says: machineUnits = [ "sessions" ]
# says: `Delegate=` of `groups.service`
# says: --allow-privileged
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services.sessions.serviceConfig = {
    ExecStart = "/bin/app";
    PAMName = "login";
  };
  systemd.services.groups.serviceConfig = {
    ExecStart = "/bin/app";
    Delegate = true;
  };
}
