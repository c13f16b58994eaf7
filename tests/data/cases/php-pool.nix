# The pool's settings name a socket of the main pod, which the role lacks.
# expect: shared-local-path /run/redis-app
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.redis.servers.app.enable = true;
  services.phpfpm.pools.app = {
    user = "nobody";
    settings.pm = "static";
    settings."pm.max_children" = 2;
    phpEnv.REDIS_SOCKET = "/run/redis-app/redis.sock";
  };
  fediversity = {
    podRoles = {
      roles.worker.replicas = 2;
      units.worker = [ "phpfpm-app" ];
      mainUnits = [ "redis-app" ];
    };
  };
}
