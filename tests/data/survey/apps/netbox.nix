# The request queue is a role. In the sound split media are in S3, and housekeeping stays.
pieces: with pieces; {
  both = [
    {
      services.netbox = {
        enable = true;
        package = pkgs.netbox;
        secretKeyFile = "/run/secrets/key";
        apiTokenPeppersFile = "/run/secrets/peppers";
      };
    }
    (main [
      "netbox"
      "redis-netbox"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "worker" 2 [
      "netbox-rq"
      "netbox-housekeeping"
    ])
  ];
  sound = [
    postgres
    (redis "netbox")
    (role "worker" 2 [ "netbox-rq" ])
    (main [ "netbox-housekeeping" ])
    {
      services.netbox.settings = {
        DATABASES.default.HOST = lib.mkForce "node";
        REDIS.tasks.URL = lib.mkForce "redis://node:6379/0";
        REDIS.caching.URL = lib.mkForce "redis://node:6379/1";
        STORAGES.default.BACKEND = "storages.backends.s3.S3Storage";
      };
    }
  ];
}
