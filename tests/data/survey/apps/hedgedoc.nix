# Naive: the server is a role. Sound: nginx is.
pieces: with pieces; {
  both = [
    {
      services.hedgedoc = {
        enable = true;
        settings.domain = "example.org";
      };
      services.nginx.enable = true;
    }
  ];
  naive = [
    (role "web" 1 [ "hedgedoc" ])
    (main [ "nginx" ])
    {
      services.hedgedoc.configureNginx = true;
      services.nginx.virtualHosts."example.org" = {
        forceSSL = lib.mkForce false;
        enableACME = lib.mkForce false;
      };
    }
  ];
  sound = [
    (role "front" 2 [ "nginx" ])
    (main [ "hedgedoc" ])
    (serve "hedgedoc" 3000)
    (expose "front" 80)
    {
      services.hedgedoc.settings.host = "0.0.0.0";
      services.nginx.virtualHosts."example.org".locations."/".proxyPass = "http://node:3000";
    }
  ];
}
