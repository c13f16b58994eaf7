# The server is a role, behind nginx.
pieces: with pieces; {
  both = [
    { services.atuin.enable = true; }
    (role "web" 2 [ "atuin" ])
    (main [
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (proxy "127.0.0.1:8888") ];
  sound = [
    postgres
    (proxy "node-web:8888")
    (expose "web" 8888)
    {
      services.atuin = {
        host = "0.0.0.0";
        database.uri = "postgresql://atuin@node/atuin";
      };
    }
  ];
}
