# Two applications that keep a database in files, and a web server that needs neither.
{
  networking.hostName = "home";
  system.stateVersion = "26.05";
  services = {
    vaultwarden.enable = true;
    prometheus.enable = true;
    caddy.enable = true;
  };
}
