# Grafana is a role, and Prometheus stays.
pieces: with pieces; {
  both = [
    {
      services.prometheus.enable = true;
      services.grafana = {
        enable = true;
        settings.security.secret_key = "$__file{/run/secrets/key}";
      };
    }
    (role "dashboards" 2 [ "grafana" ])
    (main [ "prometheus" ])
  ];
  naive = [
    (proxy "127.0.0.1:3000")
    {
      services.grafana.provision.datasources.settings.datasources = [
        {
          name = "metrics";
          type = "prometheus";
          url = "http://localhost:9090";
        }
      ];
    }
  ];
  sound = [
    postgres
    (main [
      "postgresql"
      "postgresql-setup"
    ])
    (proxy "node-dashboards:3000")
    (expose "dashboards" 3000)
    (serve "prometheus" 9090)
    {
      services.grafana = {
        settings = {
          server.http_addr = "0.0.0.0";
          database = {
            type = "postgres";
            host = "node:5432";
          };
        };
        provision.datasources.settings.datasources = [
          {
            name = "metrics";
            type = "prometheus";
            url = "http://node:9090";
          }
        ];
      };
    }
  ];
}
