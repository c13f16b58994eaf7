# The commands run in every pod, at each start.
# expect: runs-everywhere postBootCommands
# remedy: by-hand
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  boot.postBootCommands = "/bin/send-report";
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.ExecStart = "/bin/worker";
  };
  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
  };
}
