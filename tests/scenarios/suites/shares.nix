# A replica that keeps a file open on a share, for each kind of share and each level of Pod Security.
# The main pod does the same on its own claim, which is such a share too.
let
  node = kind: level: {
    name = "${kind}-${level}";
    value =
      let
        writer = name: {
          wantedBy = [ "multi-user.target" ];
          serviceConfig = {
            User = "up";
            StateDirectory = name;
            StateDirectoryMode = "0700";
          };
          script = ''
            cd "$STATE_DIRECTORY"
            exec 3>> "log-$(cat /proc/sys/kernel/random/uuid)"
            n=0; while sleep 0.2; do n=$((n+1)); echo $n >&3; echo "wrote $n"; done
          '';
        };
      in
      {
        networking.hostName = "share";
        system.stateVersion = "26.05";
        users.users.up = {
          isSystemUser = true;
          group = "up";
        };
        users.groups.up = { };
        systemd.services = {
          up = writer "up";
          keep = writer "keep";
        };
        systemd.tmpfiles.rules = [ "D /var/lib/up/spool 0700 up up" ];
        fediversity.podRoles = {
          roles.up.replicas = 1;
          facts.up.runsOnce = false;
          units.up = [ "up" ];
          mainUnits = [ "keep" ];
        };
        fediversity.k8s = {
          namespace = "${kind}-${level}";
          runtime = "native";
          podSecurity = level;
          storage.className = "${kind}-${level}-main";
          volumes.up = {
            path = "/var/lib/up";
            pods = [ "up" ];
            readWriteMany = true;
            className = "${kind}-${level}-up";
          };
        };
      };
  };
in
{
  vm = null;
  nodes = builtins.listToAttrs [
    (node "one-owner" "baseline")
    (node "one-owner" "restricted")
    (node "root-squash" "baseline")
    (node "root-squash" "restricted")
  ];
}
