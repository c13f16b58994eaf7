# Webmail on one machine: nginx, PHP-FPM and PostgreSQL. A proxy in front of it ends TLS.
{
  networking.hostName = "webmail";
  networking.firewall.allowedTCPPorts = [ 80 ];
  system.stateVersion = "26.05";

  services = {
    roundcube = {
      enable = true;
      hostName = "webmail.example.org";
    };
    nginx.virtualHosts."webmail.example.org" = {
      forceSSL = false;
      enableACME = false;
    };
  };
}
