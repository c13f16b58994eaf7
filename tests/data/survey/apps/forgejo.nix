# Naive: the forge and its backup are a role. Sound: nginx is.
pieces: with pieces; {
  both = [
    {
      services.forgejo = {
        enable = true;
        database.type = "postgres";
        dump.enable = true;
      };
    }
    (main [
      "forgejo-secrets"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "forge" 2 [
      "forgejo"
      "forgejo-dump"
    ])
    (proxy "127.0.0.1:3000")
  ];
  sound = [
    (role "front" 2 [ "nginx" ])
    (main [
      "forgejo"
      "forgejo-dump"
    ])
    (serve "forgejo" 3000)
    (expose "front" 80)
    {
      services.nginx = {
        enable = true;
        virtualHosts."example.org".locations."/".proxyPass = "http://node:3000";
      };
    }
  ];
}
