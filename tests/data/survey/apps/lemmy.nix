# The web interface is a role.
pieces: with pieces; {
  both = [
    {
      services.lemmy = {
        enable = true;
        database.createLocally = true;
        settings.hostname = "example.org";
      };
    }
    (role "ui" 2 [ "lemmy-ui" ])
    (main [
      "lemmy"
      "pict-rs"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ (proxy "127.0.0.1:1234") ];
  sound = [
    (proxy "node-ui:1234")
    (expose "ui" 1234)
    (serve "api" 8536)
    {
      systemd.services.lemmy-ui.environment = {
        LEMMY_UI_HOST = lib.mkForce "0.0.0.0:1234";
        LEMMY_UI_LEMMY_INTERNAL_HOST = lib.mkForce "node:8536";
      };
    }
  ];
}
