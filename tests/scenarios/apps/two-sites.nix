# Roundcube and Miniflux behind one nginx, with one PostgreSQL.
{
  networking.hostName = "sites";
  networking.firewall.allowedTCPPorts = [ 80 ];
  system.stateVersion = "26.05";

  services = {
    roundcube = {
      enable = true;
      hostName = "webmail.example.org";
    };
    miniflux = {
      enable = true;
      adminCredentialsFile = "/run/secrets/miniflux-admin";
    };
    nginx.virtualHosts = {
      "webmail.example.org" = {
        forceSSL = false;
        enableACME = false;
      };
      "feeds.example.org".locations."/".proxyPass = "http://127.0.0.1:8080";
    };
  };
}
