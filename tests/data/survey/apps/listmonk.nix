# The server is a role. In the sound split its uploads are in S3, which it sets in its database.
pieces: with pieces; {
  both = [
    {
      services.listmonk = {
        enable = true;
        database.createLocally = true;
      };
    }
    (role "web" 1 [ "listmonk" ])
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (proxy "localhost:9000") ];
  sound = [
    postgres
    (proxy "node-web:9000")
    (expose "web" 9000)
    {
      services.listmonk = {
        secretFile = "/run/secrets/listmonk";
        settings = {
          app.address = "0.0.0.0:9000";
          db.host = "node";
        };
      };
    }
  ];
}
