# The sources are meant for the web server, and reach Postgres too.
# expect: exposed-database 5432
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql = {
    enable = true;
    enableTCPIP = true;
  };
  systemd.services.web = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.ExecStart = "/bin/web";
  };
  networking.firewall.allowedTCPPorts = [
    80
    5432
  ];
  fediversity.k8s.served = {
    ports.http.port = 80;
    ports.postgres.port = 5432;
    sources.cidrs = [ "0.0.0.0/0" ];
  };
  fediversity.podRoles.mainUnits = [
    "postgresql"
    "postgresql-setup"
    "web"
  ];
}
