# What a unit can count on, at each level of Pod Security. Each unit does one thing with it.
let
  node =
    level:
    { busybox, lib, ... }:
    let
      unit = settings: script: {
        wantedBy = [ "multi-user.target" ];
        path = [ busybox ];
        inherit script;
        serviceConfig = {
          User = "app";
        }
        // settings;
      };
      daemon = settings: script: unit settings "${script}\nexec sleep infinity";
      oneshot = settings: unit ({ Type = "oneshot"; } // settings);
      onDemand = definition: definition // { wantedBy = [ ]; };
    in
    {
      networking.hostName = "machine";
      system.stateVersion = "26.05";
      documentation.enable = false;
      fediversity.k8s = {
        namespace = "machine-${level}";
        runtime = "native";
        podSecurity = level;
        # As a webhook would.
        pods.main.patch.spec.template.spec = {
          volumes = [
            {
              name = "token";
              projected.sources = [
                {
                  serviceAccountToken = {
                    audience = "cloud";
                    path = "token";
                  };
                }
              ];
            }
          ];
          containers = [
            {
              name = "app";
              env = lib.mapAttrsToList lib.nameValuePair {
                ROLE_ARN = "cluster";
                CHOICE = "cluster";
              };
              volumeMounts = [
                {
                  name = "token";
                  mountPath = "/var/run/secrets/cloud";
                }
              ];
            }
          ];
        };
      };
      users.users.app = {
        isSystemUser = true;
        group = "app";
      };
      users.groups.app = { };
      systemd = {
        tmpfiles.rules = [
          "D /run/app 0750 app app -"
          "d /etc/app 0750 app app -"
          "d /var/cache/app 0750 app app mM:1d"
          "x /var/cache/app/kept"
        ];
        sockets.greet = {
          wantedBy = [ "sockets.target" ];
          listenStreams = [ "7000" ];
          socketConfig.Accept = true;
        };
        services = {
          # Nothing in it tells that it writes to root's home.
          ${if level == "baseline" then "keys" else null} = oneshot {
            User = "root";
          } "cd; test -e key || head -c 16 /dev/urandom | od -x > key; cat key";
          config = onDemand (oneshot { RemainAfterExit = true; } "echo made >> /run/app/config");
          app =
            daemon
              {
                PrivateTmp = true;
                StateDirectory = "app";
                RuntimeDirectory = "own";
                RuntimeDirectoryPreserve = true;
              }
              ''
                cat /run/app/config
                echo "given: $ROLE_ARN $CHOICE ''${KUBERNETES_SERVICE_HOST-none}"
              ''
            // {
              requires = [ "config.service" ];
              after = [ "config.service" ];
              environment.CHOICE = "unit";
            };
          bound = daemon {
            PrivateTmp = true;
            StateDirectory = "app/out";
            BindPaths = "/var/lib/app/out:/tmp/out";
            BindReadOnlyPaths = "${builtins.toFile "motto" "from the store"}:/opt/motto";
          } "cat /opt/motto > /tmp/out/motto";
          notify = oneshot { } "echo mail >> /var/cache/app/sent; exit 1";
          backup = onDemand (oneshot { } "exec sleep 600") // {
            postStop = "echo maintenance off: $SERVICE_RESULT $EXIT_STATUS";
            onFailure = [ "alert.service" ];
          };
          alert = onDemand (oneshot { } "echo alert for $MONITOR_UNIT");
          "greet@" = onDemand (unit { StandardInput = "socket"; } "read -r name; echo hello $name");
        };
      };
    };
in
{
  vm = null;
  nodes = {
    machine-baseline = node "baseline";
    machine-restricted = node "restricted";
  };
}
