# An Ingress admits anyone to its port, and this one names the port of Postgres.
# expect: exposed-database 5432
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql = {
    enable = true;
    enableTCPIP = true;
  };
  networking.firewall.allowedTCPPorts = [ 5432 ];
  fediversity.k8s = {
    runtime = "native";
    served.ports.postgres.port = 5432;
    ingress.web = {
      host = "example.org";
      port = "postgres";
    };
  };
}
