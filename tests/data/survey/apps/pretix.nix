# Naive: the worker and the periodic jobs are a role. Sound: Redis is.
pieces: with pieces; {
  both = [
    {
      services.pretix = {
        enable = true;
        nginx.domain = "example.org";
        settings = {
          pretix = {
            instance_name = "tickets";
            url = "https://example.org";
          };
          mail.from = "mail@example.org";
        };
      };
    }
    (main [
      "nginx"
      "pretix-web"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "worker" 2 [
      "pretix-worker"
      "pretix-periodic"
    ])
    (main [ "redis-pretix" ])
  ];
  sound = [
    (role "cache" 1 [ "redis-pretix" ])
    (main [
      "pretix-worker"
      "pretix-periodic"
    ])
    (expose "cache" 6379)
    {
      services.redis.servers.pretix = {
        enable = true;
        bind = "0.0.0.0";
        port = 6379;
        save = [ ];
        requirePassFile = "/run/secrets/redis";
      };
      services.pretix.settings = {
        redis.location = "redis://node-cache/0";
        celery = {
          backend = "redis://node-cache/1";
          broker = "redis://node-cache/2";
        };
      };
    }
  ];
}
