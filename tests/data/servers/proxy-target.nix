# Each address that a proxy or a dashboard names gets a bridge.
# flags: --scale vaultwarden=1 jellyfin=1 grafana=1 prometheus=1
# module: bridges.jellyfin-8096
# module: bridges.vaultwarden-8222
# module: port = 9090; pods = [ "grafana" ]
{
  networking.hostName = "home";
  system.stateVersion = "26.05";
  services = {
    vaultwarden = {
      enable = true;
      config.ROCKET_PORT = 8222;
    };
    jellyfin.enable = true;
    prometheus.enable = true;
    grafana = {
      enable = true;
      settings.security.secret_key = "$__file{/run/secrets/grafana-key}";
      provision.datasources.settings.datasources = [
        {
          name = "p";
          type = "prometheus";
          url = "http://localhost:9090";
        }
      ];
    };
    caddy = {
      enable = true;
      virtualHosts."vault.example.org".extraConfig = "reverse_proxy localhost:8222";
      virtualHosts."tv.example.org".extraConfig = "reverse_proxy localhost:8096";
    };
  };
}
