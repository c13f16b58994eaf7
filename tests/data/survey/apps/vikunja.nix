# The server is a role. In the sound split its files are in S3.
pieces: with pieces; {
  both = [
    {
      services.vikunja = {
        enable = true;
        frontendScheme = "https";
        frontendHostname = "example.org";
        database.type = "postgres";
      };
    }
    (role "web" 1 [ "vikunja" ])
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (proxy "localhost:3456")
    { services.postgresql.enable = true; }
  ];
  sound = [
    postgres
    (proxy "node-web:3456")
    (expose "web" 3456)
    {
      services.vikunja = {
        database.host = "node";
        settings.files.type = "s3";
        environmentFiles = [ "/run/secrets/vikunja" ];
      };
    }
  ];
}
