# Naive: the server is a role. Sound: nginx is, since recipes' images are files.
pieces: with pieces; {
  both = [
    {
      services.mealie = {
        enable = true;
        database.createLocally = true;
      };
    }
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "web" 2 [ "mealie" ])
    (proxy "127.0.0.1:9000")
  ];
  sound = [
    (role "front" 2 [ "nginx" ])
    (main [ "mealie" ])
    (serve "mealie" 9000)
    (expose "front" 80)
    {
      services.nginx = {
        enable = true;
        virtualHosts."example.org".locations."/".proxyPass = "http://node:9000";
      };
    }
  ];
}
