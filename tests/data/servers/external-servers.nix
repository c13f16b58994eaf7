# PostgreSQL and Redis are the cluster's own, and one of two clients has no login.
# flags: --apart
# exits: 1
# says: its user `forgejo` has no login there
# not says: its user `miniflux` has no login there
# not says: redis
{
  networking.hostName = "shop";
  system.stateVersion = "26.05";
  services = {
    miniflux.enable = true;
    miniflux.config.CREATE_ADMIN = false;
    forgejo.enable = true;
    forgejo.database.type = "postgres";
    paperless.enable = true;
  };
  fediversity.k8s.external = {
    postgresql.host = "pg-rw.databases.svc";
    postgresql.logins.miniflux = "pg-app";
    redis-paperless.host = "redis.cache.svc";
  };
}
