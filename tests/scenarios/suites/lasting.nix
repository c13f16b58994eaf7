# Two users that write outside /var/lib, on a node that names no volume.
let
  writer = busybox: user: settings: {
    users.users.${user} = {
      isSystemUser = true;
      group = user;
    };
    users.groups.${user} = { };
    systemd.services.${user} = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig = settings // {
        User = user;
        ExecStart = "${busybox}/bin/sleep infinity";
      };
    };
  };
  node = runtime: level: {
    name = "lasting-${runtime}-${level}";
    value =
      { busybox, lib, ... }:
      lib.mkMerge [
        (writer busybox "app" {
          LogsDirectory = "app";
          ReadWritePaths = [ ''"/mnt/My Files"'' ];
        })
        (writer busybox "wiki" { })
        {
          networking.hostName = "lasting";
          system.stateVersion = "26.05";
          documentation.enable = false;
          fediversity.k8s = {
            inherit runtime;
            namespace = "lasting-${runtime}-${level}";
            podSecurity = level;
          };
          users.users.wiki = {
            home = "/home/wiki";
            createHome = true;
          };
          systemd.tmpfiles.rules = [
            "d /srv/app 0750 app app -"
            "d /var/spool/app 0750 app app -"
            "f /srv/wiki/key 0600 wiki wiki -"
          ];
        }
      ];
  };
in
{
  vm = null;
  nodes = builtins.listToAttrs [
    (node "native" "baseline")
    (node "native" "restricted")
    (node "systemd" "baseline")
  ];
}
