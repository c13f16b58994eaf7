# The web site of `site.nix` in pods, with a worker and a client that writes as it stops.
{
  config,
  lib,
  busybox,
  ...
}:
{
  imports = [ ./site.nix ];

  systemd.services = {
    site-client = {
      wantedBy = [ "multi-user.target" ];
      requires = [ "postgresql.target" ];
      after = [ "postgresql.target" ];
      path = [ config.services.postgresql.package ];
      serviceConfig.User = "site";
      script = ''
        psql --command 'create table if not exists stops (at timestamp default now())'
        exec sleep infinity
      '';
      # PostgreSQL needs far less time than this to stop.
      preStop = ''
        sleep 3
        psql --command 'insert into stops default values'
      '';
    };
    site-worker = {
      wantedBy = [ "multi-user.target" ];
      environment.LOG_LEVEL = lib.mkDefault "info";
      serviceConfig = {
        DynamicUser = true;
        RuntimeDirectory = "worker";
      };
      script = ''
        echo -n "$LOG_LEVEL" > "$RUNTIME_DIRECTORY/level"
        exec ${busybox}/bin/httpd -f -p 8080 -h "$RUNTIME_DIRECTORY"
      '';
    };
  };
  networking.firewall.allowedTCPPorts = [ 8080 ];

  fediversity = {
    podRoles = {
      roles.worker.ports.http.port = 8080;
      units.worker = [ "site-worker" ];
      mainUnits = [
        "nginx"
        "phpfpm-site"
        "postgresql"
        "postgresql-setup"
        "redis-site"
        "site-client"
      ];
    };
    k8s.served.ports.http.port = 80;
  };
  debian.unitPrefixes = [
    "nginx"
    "phpfpm"
    "postgresql"
    "redis-"
    "site-"
  ];
}
