# A feed reader on one machine. The module sets up PostgreSQL by itself.
{
  networking.hostName = "feeds";
  networking.firewall.allowedTCPPorts = [ 8080 ];
  system.stateVersion = "26.05";

  services.miniflux = {
    enable = true;
    adminCredentialsFile = "/run/secrets/miniflux-admin";
    config.LISTEN_ADDR = "0.0.0.0:8080";
  };
}
