# What a real server has: sops-nix and agenix, a database outside /var/lib, and a daemon for its disks.
let
  server =
    {
      busybox,
      config,
      inStore,
      pkgs,
      ...
    }:
    let
      user = name: {
        isSystemUser = true;
        group = name;
      };
      installer = pkgs.writeShellApplication {
        name = "sops-install-secrets";
        runtimeInputs = [
          pkgs.coreutils
          pkgs.jq
          pkgs.sops
        ];
        text = builtins.readFile ../debian/sops-install-secrets.sh;
      };
    in
    {
      imports = [
        <agenix/modules/age.nix>
        <sops-nix/modules/sops>
      ];
      networking.hostName = "server";
      networking.firewall.allowedTCPPorts = [
        8080
        8081
      ];
      system.stateVersion = "26.05";
      documentation.enable = false;

      users.users = {
        app = user "app";
        other = user "other";
      };
      users.groups = {
        app = { };
        other = { };
      };
      services.smartd = {
        enable = true;
        notifications.wall.enable = false;
      };
      services.postgresql = {
        enable = true;
        dataDir = "/srv/postgres";
        ensureDatabases = [ "app" ];
        ensureUsers = [
          {
            name = "app";
            ensureDBOwnership = true;
          }
        ];
      };
      systemd.tmpfiles.rules = [ "d /srv/postgres 0700 postgres postgres" ];

      sops = {
        package = installer;
        validationPackage = installer;
        defaultSopsFile = inStore.sops-file;
        age.keyFile = "/run/keys/age.txt";
        secrets.password.owner = "app";
        templates."app.env".content = "FROM_TEMPLATE=${config.sops.placeholder.password}";
      };

      age = {
        identityPaths = [ "/run/keys/age.txt" ];
        secrets.aged = {
          file = inStore.age-file;
          owner = "app";
        };
      };

      systemd.services = {
        # It serves the secrets as it reads them.
        server-app = {
          wantedBy = [ "multi-user.target" ];
          serviceConfig = {
            User = "app";
            RuntimeDirectory = "app";
            EnvironmentFile = config.sops.templates."app.env".path;
          };
          script = ''
            cd "$RUNTIME_DIRECTORY"
            echo -n "$FROM_TEMPLATE" > template
            ln -s ${config.sops.secrets.password.path} password
            ln -s /run/keys/token token
            ln -s ${config.age.secrets.aged.path} aged
            exec ${busybox}/bin/httpd -f -p 8080 -h .
          '';
        };
        # It tries to serve the same files, as another user.
        server-other = {
          wantedBy = [ "multi-user.target" ];
          serviceConfig = {
            User = "other";
            RuntimeDirectory = "other";
          };
          script = ''
            cd "$RUNTIME_DIRECTORY"
            echo -n other > own
            ln -s ${config.sops.secrets.password.path} password
            ln -s ${config.sops.templates."app.env".path} template
            ln -s /run/keys/token token
            ln -s ${config.age.secrets.aged.path} aged
            ln -s ${config.sops.age.keyFile} identity
            exec ${busybox}/bin/httpd -f -p 8081 -h .
          '';
        };
      };

      fediversity = {
        podRoles.machineUnits = [ "smartd" ];
        k8s = {
          served.ports.http.port = 8080;
          volumes.database = {
            path = "/srv/postgres";
            pods = [ "main" ];
            size = "1Gi";
          };
          secretFiles = {
            "/run/keys/age.txt" = {
              secret = "age";
              key = "identity";
              pods = [ "main" ];
            };
            "/run/keys/token" = {
              secret = "token";
              key = "value";
              owner = "app";
            };
          };
        };
      };
      debian.unitPrefixes = [
        "postgresql"
        "server-"
        "smartd"
      ];
    };

  under = runtime: {
    imports = [ server ];
    fediversity.k8s = {
      inherit runtime;
      namespace = "server-${runtime}";
    };
  };
in
{
  vm = null;
  nodes = {
    server-systemd = under "systemd";
    server-native = under "native";
  };
}
