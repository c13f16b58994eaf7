# Each way in which a unit is declared to write outside /var/lib, and some that only look like it.
{
  networking.hostName = "lasting";
  system.stateVersion = "26.05";

  users.groups.app = { };
  users.users.app = {
    isSystemUser = true;
    group = "app";
    home = "/home/app";
    createHome = true;
  };
  fileSystems."/scratch" = {
    device = "none";
    fsType = "tmpfs";
  };
  fediversity.k8s = {
    volumes.media.path = "/media";
    secretFiles."/opt/keys/token" = {
      secret = "app";
      key = "token";
    };
  };
  systemd = {
    tmpfiles.settings.app."/srv/from settings".d.user = "app";
    tmpfiles.rules = [
      "d /srv/app 0750 app app -"
      "d /srv/app/inner 0750 app app -"
      ''d "/mnt/My Files" 0750 app app -''
      ''d /mnt/caf\xc3\xa9\x20"au lait" 0750 app app -''
      "f /srv/wiki/secret 0600 app app -"
      "f /opt/keys/token 0600 app app -"
      "f /top-file 0600 app app -"
      "d /srv/named 0755 root root -"
      "d /srv/unused 0755 root root -"
      "d /media/app 0750 app app -"
      "d /var/cache/app 0750 app app -"
      "L /srv/old - - - - /var/lib/app"
      "L /srv/moved - - - - /data/moved"
    ];
    services.app = {
      script = "ls /srv/named; echo key > /opt/app/key; exec sleep infinity";
      serviceConfig = {
        User = "app";
        LogsDirectory = "app";
        ReadWritePaths = [
          ''"/mnt/it's (mine)" -/mnt/Their\ Files''
          "/opt/app/key /opt/db/app.sqlite /srv/old/uploads /srv/moved /scratch/app"
          "/ /var /var/log /run/app /etc/app"
        ];
      };
    };
    services.dynamic = {
      script = "exec sleep infinity";
      serviceConfig = {
        DynamicUser = true;
        LogsDirectory = "%N";
      };
    };
  };
}
