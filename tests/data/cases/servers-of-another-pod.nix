# The worker reaches a socket and a loopback port that only the main pod has.
# expect: shared-local-path /run/postgresql
# expect: loopback-across-pods localhost:6379
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  services.redis.servers.jobs = {
    enable = true;
    port = 6379;
  };
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    environment = {
      PGHOST = "/run/postgresql";
      QUEUE_URL = "redis://127.0.0.1:6379";
    };
    serviceConfig.ExecStart = "/bin/worker";
  };
  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
    mainUnits = [
      "postgresql"
      "postgresql-setup"
      "redis-jobs"
    ];
  };
}
