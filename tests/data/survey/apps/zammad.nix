# Naive: the background worker is a role. Sound: nginx is, since the server writes the worker's
# configuration.
pieces: with pieces; {
  both = [
    {
      services.zammad = {
        enable = true;
        secretKeyBaseFile = "/run/secrets/key";
      };
    }
    (main [
      "zammad-web"
      "zammad-websocket"
      "redis-zammad"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (role "worker" 1 [ "zammad-worker" ]) ];
  sound = [
    (role "front" 2 [ "nginx" ])
    (main [ "zammad-worker" ])
    (serve "zammad" 3000)
    (expose "front" 80)
    {
      services.zammad.host = "0.0.0.0";
      services.nginx = {
        enable = true;
        virtualHosts."example.org".locations."/".proxyPass = "http://node:3000";
      };
    }
  ];
}
