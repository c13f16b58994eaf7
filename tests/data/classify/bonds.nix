{
  system.stateVersion = "26.05";
  systemd.services = {
    worker = {
      script = "work";
      requires = [ "settings.service" ];
      bindsTo = [
        "tunnel.service"
        "cache.service"
      ];
      serviceConfig.EnvironmentFile = "/run/settings/env";
    };
    web = {
      script = "serve";
      requisite = [ "cache.service" ];
    };
    watcher = {
      script = "watch";
      bindsTo = [ "worker.service" ];
    };
    tunnel.script = "dig";
    cache.script = "remember";
    settings = {
      script = "echo A=1 > /run/settings/env";
      serviceConfig = {
        Type = "oneshot";
        RuntimeDirectory = "settings";
      };
    };
    worker-report = {
      script = "report";
      startAt = "daily";
    };
  };
  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
    mainUnits = map toString [ "web" ];
  };
}
