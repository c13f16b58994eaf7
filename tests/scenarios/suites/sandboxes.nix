# Units of several users in one pod, at each level of Pod Security. Two of them try what they must not.
let
  node =
    level:
    { busybox, lib, ... }:
    let
      daemon = serviceConfig: script: {
        wantedBy = [ "multi-user.target" ];
        path = [ busybox ];
        inherit serviceConfig;
        script = "${script}\nexec sleep infinity";
      };
      # It runs each line that a test sends to its socket, inside its own sandbox.
      shell = serviceConfig: {
        path = [ busybox ];
        serviceConfig = serviceConfig // {
          ExecStart = "${busybox}/bin/sh";
          StandardInput = "socket";
          SuccessExitStatus = "1 2 4";
        };
      };
      door = port: {
        wantedBy = [ "sockets.target" ];
        listenStreams = [ (toString port) ];
        socketConfig.Accept = true;
      };
      names = [
        "keeper"
        "plain"
      ];
    in
    {
      networking.hostName = "sandboxes";
      system.stateVersion = "26.05";
      documentation.enable = false;
      fediversity.k8s = {
        namespace = "sandboxes-${level}";
        runtime = "native";
        podSecurity = level;
        volumes = {
          records.path = "/var/lib/keeper";
          public.path = "/srv/public";
        };
      };
      users.users = lib.genAttrs names (group: {
        isSystemUser = true;
        inherit group;
      });
      users.groups = lib.genAttrs names (_: { });
      systemd = {
        tmpfiles.rules = [ "d /srv/public 0777 keeper keeper -" ];
        timers.keeper = {
          wantedBy = [ "timers.target" ];
          timerConfig = {
            OnCalendar = "yearly";
            Persistent = true;
          };
        };
        sockets = {
          confined = door 7001;
          plain = door 7002;
          ${if level == "baseline" then "warden" else null} = door 7003;
        };
        services = {
          "confined@" = shell {
            DynamicUser = true;
            PrivateNetwork = true;
            StateDirectory = "confined";
            SystemCallFilter = [
              "@system-service"
              "~@resources"
            ];
          };
          "plain@" = shell {
            User = "plain";
            StateDirectory = "plain";
          };
          ${if level == "baseline" then "warden@" else null} = shell {
            InaccessiblePaths = "/var/lib/vault";
            ReadOnlyPaths = "/var/cache/vault";
          };
          vault =
            daemon
              {
                DynamicUser = true;
                StateDirectory = "vault";
                CacheDirectory = "vault";
                MemoryMax = "256M";
                CPUQuota = "150%";
              }
              ''
                echo private | tee /var/lib/vault/records > /var/cache/vault/records
                httpd -p 127.0.0.1:8099 -h /var/lib/vault
              '';
          keeper = daemon {
            User = "keeper";
            StateDirectory = "keeper";
            StateDirectoryMode = "0700";
            RuntimeDirectory = "keeper";
            CacheDirectory = "keeper";
            EnvironmentFile = "-/run/keeper.env";
            SetCredential = "key:secret";
          } "echo private > /var/lib/keeper/records; echo public > /srv/public/file";
        };
      };
    };
in
{
  vm = null;
  nodes = {
    sandboxes-baseline = node "baseline";
    sandboxes-restricted = node "restricted";
  };
}
