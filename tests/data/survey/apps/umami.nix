# The server is a role. In the sound split its database's address is a secret.
pieces: with pieces; {
  both = [
    {
      services.umami = {
        enable = true;
        settings.APP_SECRET_FILE = "/run/secrets/app";
      };
    }
    (role "web" 2 [ "umami" ])
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (proxy "127.0.0.1:3000") ];
  sound = [
    postgres
    (proxy "node-web:3000")
    (expose "web" 3000)
    {
      services.umami = {
        createPostgresqlDatabase = false;
        settings = {
          HOSTNAME = "0.0.0.0";
          DATABASE_URL = null;
          DATABASE_URL_FILE = "/run/secrets/database";
        };
      };
    }
  ];
}
