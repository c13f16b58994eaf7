# The search engine is a role, with Redis for its limiter.
pieces: with pieces; {
  both = [
    {
      services.searx = {
        enable = true;

        settings.server = {
          port = 8888;
          secret_key = "$SEARX_SECRET";
        };
        environmentFile = "/run/secrets/searx";
      };
    }
    (main [ "redis-searx" ])
  ];
  naive = [
    (role "search" 2 [ "searx" ])
    (main [ "searx-init" ])
    { services.searx.redisCreateLocally = true; }
    (proxy "127.0.0.1:8888")
  ];
  sound = [
    (role "search" 2 [
      "searx"
      "searx-init"
    ])
    (redis "searx")
    (proxy "node-search:8888")
    (expose "search" 8888)
    {
      services.searx.settings = {
        server.bind_address = "0.0.0.0";
        valkey.url = "valkey://node:6379";
      };
    }
  ];
}
