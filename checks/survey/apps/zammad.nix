# The background worker is a role. Zammad keeps attachments in its database.
{
  role,
  main,
  postgres,
  redis,
  ...
}:
{
  both = [
    {
      services.zammad = {
        enable = true;
        secretKeyBaseFile = "/run/secrets/key";
      };
    }
    (role "worker" 1 [ "zammad-worker" ])
    (main [
      "zammad-web"
      "zammad-websocket"
      "redis-zammad"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ ];
  sound = [
    postgres
    (redis "zammad")
    {
      services.zammad = {
        database = {
          createLocally = false;
          host = "node";
          port = 5432;
          passwordFile = "/run/secrets/database";
        };
        redis = {
          createLocally = false;
          host = "node";
        };
      };
    }
  ];
}
