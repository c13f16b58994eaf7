# A node of stock modules and a few units of its own, split into native pods.
{ config, lib, ... }:
{
  networking.hostName = "shop";
  system.stateVersion = "26.05";
  time.timeZone = "Europe/Amsterdam";
  i18n.defaultLocale = "nl_NL.UTF-8";
  systemd.settings.Manager.DefaultLimitNOFILE = 4096;

  fediversity.k8s = {
    runtime = "native";
    podSecurity = "restricted";
  };
  fediversity.podRoles = {
    roles = {
      web = { };
      worker = { };
    };
    units = {
      web = [
        "nginx"
        "phpfpm-front"
        "phpfpm-back"
      ];
      worker = [
        "worker"
        "sweep"
        "queue@"
      ];
    };
    mainUnits = [
      "postgresql"
      "postgresql-setup"
      "redis-jobs"
    ];
  };

  services = {
    postgresql.enable = true;
    redis.servers.jobs.enable = true;
    nginx.enable = true;
    nginx.virtualHosts = lib.genAttrs [ "front" "back" ] (name: {
      root = builtins.toFile "site-${name}" "";
      locations."/".extraConfig = "fastcgi_pass unix:${config.services.phpfpm.pools.${name}.socket};";
      locations."/tools".fastcgiParams.SCRIPT_FILENAME = "/etc/${name}/tools/$fastcgi_script_name";
    });
    phpfpm.pools = lib.genAttrs [ "front" "back" ] (name: {
      user = name;
      group = "shop";
      settings = {
        pm = "static";
        "pm.max_children" = 1;
        "listen.owner" = config.services.nginx.user;
        "listen.group" = config.services.nginx.group;
      };
    });
  };

  users = {
    groups.shop = { };
    groups.reports = { };
    users = lib.genAttrs [ "front" "back" "worker" ] (name: {
      isSystemUser = true;
      group = "shop";
      home = "/var/cache/${name}";
      createHome = true;
    });
  };

  environment.etc = {
    "worker.conf".text = lib.mkDefault "level = info";
    "unnamed.conf".text = "No unit names this file.";
    "worker.key" = {
      source = ./node.nix;
      mode = "0400";
      user = "worker";
    };
  };

  systemd = {
    tmpfiles.rules = [
      (lib.mkIf true "d /var/cache/spool 0750 worker shop")
      (lib.mkIf false "d /var/cache/spool/old 0750 worker shop")
    ];
    targets.work = {
      wantedBy = [ "multi-user.target" ];
      wants = [ "queue@mail.service" ];
    };
    services = {
      worker = {
        wantedBy = [ "work.target" ];
        script = "exec worker --config /etc/worker.conf --key /etc/worker.key";
        postStart = "/run/current-system/systemd/bin/systemctl is-active sweep.timer";
        serviceConfig = {
          User = "worker";
          SupplementaryGroups = "reports";
        };
      };
      phpfpm-front = {
        serviceConfig.RuntimeDirectory = lib.mkForce "phpfpm front";
        preStart = ''
          cp /dev/null /run/front/key
          chown -R front:shop /run/front
        '';
      };
      sweep = {
        startAt = "daily";
        script = "true";
        serviceConfig.DynamicUser = true;
      };
      "queue@".serviceConfig = {
        ExecStart = "${config.systemd.package}/bin/systemctl is-active %i";
        User = "worker";
      };
    };
  };
}
