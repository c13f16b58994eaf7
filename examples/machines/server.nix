# A feed reader on one machine, with HTTPS, an encrypted secret, mail, and SSH for its administrator.
{ config, ... }:
{
  imports = [ <sops-nix/modules/sops> ];
  networking.hostName = "feeds";
  networking.firewall.allowedTCPPorts = [
    80
    443
  ];
  system.stateVersion = "26.05";

  security.acme = {
    acceptTerms = true;
    defaults.email = "admin@example.org";
  };
  sops = {
    defaultSopsFile = ./secrets.yaml;
    secrets.miniflux = { };
  };

  services = {
    openssh.enable = true;
    postfix.enable = true;
    miniflux = {
      enable = true;
      adminCredentialsFile = config.sops.secrets.miniflux.path;
    };
    nginx = {
      enable = true;
      recommendedProxySettings = true;
      virtualHosts."feeds.example.org" = {
        enableACME = true;
        forceSSL = true;
        locations."/".proxyPass = "http://localhost:8080";
      };
    };
  };

  systemd.services.report = {
    startAt = "weekly";
    serviceConfig.User = "postgres";
    path = [ config.services.postgresql.package ];
    script = ''
      users=$(psql --tuples-only --no-align miniflux --command "select count(*) from users")
      echo "Subject: Users: $users" | /run/wrappers/bin/sendmail admin@example.org
    '';
  };
}
