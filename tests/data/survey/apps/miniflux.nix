# The reader is a role, behind nginx.
pieces: with pieces; {
  both = [
    {
      services.miniflux = {
        enable = true;
        adminCredentialsFile = "/run/secrets/admin";
      };
    }
    (role "web" 1 [ "miniflux" ])
    (main [
      "miniflux-dbsetup"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (proxy "localhost:8080") ];
  sound = [
    postgres
    (proxy "node-web:8080")
    (expose "web" 8080)
    {
      services.miniflux.config = {
        LISTEN_ADDR = "0.0.0.0:8080";
        DATABASE_URL = lib.mkForce "user=miniflux host=node dbname=miniflux";
      };
    }
  ];
}
