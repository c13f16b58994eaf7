# A web site as one writes it for a machine, on NixOS's own modules: nginx, PHP-FPM, PostgreSQL and
# Redis. Nothing here knows of pods.
{ config, pkgs, ... }:
{
  networking = {
    hostName = "site";
    firewall.allowedTCPPorts = [ 80 ];
  };
  system.stateVersion = "26.05";
  documentation.enable = false;

  users = {
    users.site = {
      isSystemUser = true;
      group = "site";
      extraGroups = [ config.services.redis.servers.site.group ];
    };
    groups.site = { };
  };

  services = {
    postgresql = {
      enable = true;
      ensureDatabases = [ "site" ];
      ensureUsers = [
        {
          name = "site";
          ensureDBOwnership = true;
        }
      ];
    };
    redis.servers.site = {
      enable = true;
      appendOnly = true;
    };
    phpfpm.pools.site = {
      user = "site";
      settings = {
        "listen.owner" = config.services.nginx.user;
        "listen.group" = config.services.nginx.group;
        pm = "static";
        "pm.max_children" = 2;
      };
    };
    nginx = {
      enable = true;
      virtualHosts.site = {
        root = pkgs.writeTextDir "index.php" (builtins.readFile ./site.php);
        locations."/".extraConfig = ''
          include ${config.services.nginx.package}/conf/fastcgi_params;
          fastcgi_param SCRIPT_FILENAME $document_root/index.php;
          fastcgi_pass unix:${config.services.phpfpm.pools.site.socket};
        '';
      };
    };
  };
  systemd.services.phpfpm-site = {
    requires = [ "postgresql.target" ];
    after = [
      "postgresql.target"
      "redis-site.service"
    ];
  };
}
