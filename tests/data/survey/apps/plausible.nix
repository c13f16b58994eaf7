# The server is a role. In the sound split both databases are outside the node.
pieces: with pieces; {
  both = [
    {
      services.plausible = {
        enable = true;
        server = {
          baseUrl = "https://example.org";
          secretKeybaseFile = "/run/secrets/key";
        };
      };
    }
    (role "web" 1 [ "plausible" ])
  ];
  naive = [
    (proxy "127.0.0.1:8000")
    (main [
      "clickhouse"
      "plausible-postgres"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  sound = [
    (proxy "node-web:8000")
    (expose "web" 8000)
    {
      services.plausible = {
        server.listenAddress = "0.0.0.0";
        database.postgres.setup = false;
        database.clickhouse = {
          setup = false;
          url = "http://events.example.org:8123/default";
        };
      };
      systemd.services.plausible.environment.DATABASE_URL =
        lib.mkForce "postgresql://plausible@db.example.org/plausible";
    }
  ];
}
