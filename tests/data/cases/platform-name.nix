# The operator's own unit has a name that NixOS also uses, and still needs a list.
# expect: unclassified-unit audit
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services.audit = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.ExecStart = "/bin/audit";
  };
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.ExecStart = "/bin/worker";
  };
  fediversity.podRoles.roles.worker.replicas = 2;
  fediversity.podRoles.units.worker = [ "worker" ];
}
