# The server is a role, behind nginx.
pieces: with pieces; {
  both = [
    {
      services.keycloak = {
        enable = true;
        database.passwordFile = "/run/secrets/database";
        settings = {
          hostname = "example.org";
          http-enabled = true;
          http-port = 8080;
        };
      };
    }
    (role "login" 1 [ "keycloak" ])
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (proxy "127.0.0.1:8080")
    (main [ "keycloakPostgreSQLInit" ])
  ];
  sound = [
    postgres
    (proxy "node-login:8080")
    (expose "login" 8080)
    {
      services.keycloak.database = {
        host = "node";
        useSSL = false;
      };
    }
  ];
}
