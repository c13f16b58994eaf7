# Naive: the background jobs are a role. Sound: the preview generator is.
pieces: with pieces; {
  both = [
    {
      services.nextcloud = {
        enable = true;
        hostName = "example.org";
        database.createLocally = true;
        imaginary.enable = true;
        config = {
          dbtype = "pgsql";
          adminpassFile = "/run/secrets/admin";
        };
      };
    }
    (main [
      "nextcloud-setup"
      "nextcloud-update-db"
      "nginx"
      "phpfpm-nextcloud"
      "redis-nextcloud"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "jobs" 2 [ "nextcloud-cron" ])
    (main [ "imaginary" ])
  ];
  sound = [
    (role "previews" 2 [ "imaginary" ])
    (main [ "nextcloud-cron" ])
    (expose "previews" 8088)
    {
      services.imaginary.address = lib.mkForce "0.0.0.0";
      services.nextcloud.settings.preview_imaginary_url = lib.mkForce "http://node-previews:8088";
    }
  ];
}
