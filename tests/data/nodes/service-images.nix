# One node with sound and with unsound service roles, for `tests/nixos/service_images.rs`.
let
  ghostunnel = pkgs: {
    imports = [ pkgs.ghostunnel.services.default ];
    ghostunnel = {
      listen = "0.0.0.0:443";
      target = "127.0.0.1:80";
      cert = "/run/secrets/tls.pem";
      key = "/run/secrets/tls.pem";
      disableAuthentication = true;
    };
  };
  plain.process.argv = [ "/bin/app" ];
  unit = settings: plain // { systemd.service = settings; };
  # A native pod runs all of these.
  shapes = {
    nested = plain // {
      services.worker = plain;
    };
    socket = plain // {
      systemd.socket.listenStreams = [ "80" ];
    };
    command = plain // {
      systemd.mainExecStart = "/bin/other --unit %n $FLAGS";
    };
    timer = unit { startAt = "daily"; };
  };

  node =
    {
      lib,
      pkgs,
      config,
      ...
    }:
    {
      networking.hostName = "social";
      imports = [ { system.activationScripts.other = "touch /run/other"; } ];
      system.stateVersion = lib.trivial.release;
      fediversity.k8s = {
        namespace = "web";
        volumes.data = {
          path = "/srv/data";
          pods = [ "command" ];
          size = "1Gi";
        };
      };
      # No service names these, so they are none of its business.
      environment.etc."other.conf".text = "other";
      systemd.tmpfiles.rules = [ "d /var/lib/other 0700 root root" ];
      services.prometheus = {
        enable = true;
        inherit (config.fediversity.k8s) scrapeConfigs;
      };
      system.services = shapes // {
        tunnel = ghostunnel pkgs;
        secrets = plain;
        app = {
          process.argv = [
            "/bin/app"
            "100% \"$HOME\""
          ];
          configData = {
            "app.toml".text = "a = 1";
            copy.source = "/etc/hosts";
            off = {
              enable = false;
              text = "";
            };
          };
          systemd.service = {
            path = [ "/tools" ];
            environment = {
              DATA = "%S/app";
              LEVEL = "unit";
            };
            serviceConfig = {
              StateDirectory = "app app/media";
              WorkingDirectory = "%S/app";
              ProtectSystem = "strict";
              ExecStartPre = [ ];
            };
          };
        };
      };
      fediversity.podRoles = {
        services.app = {
          environment.LEVEL = "image $(A) %n";
          companion = "/tools/provision";
        };
        roles = lib.mapAttrs (service: _: { inherit service; }) shapes // {
          tunnel = {
            service = "tunnel";
            metrics.port = 9100;
            secrets."tls.pem" = {
              path = "pki/issue/internal";
              parameters.common_name = "social-tunnel";
              template = "{{ .Data.certificate }}";
            };
          };
          app = {
            service = "app";
            companion = true;
            secrets.jwt = {
              path = "kv/data/app";
              field = "jwt";
              restart = true;
            };
          };
          secrets = {
            service = "secrets";
            secrets.glob = {
              path = "kv/data/*";
              field = "a";
            };
            secrets.key = {
              path = "a";
              template = "a";
              parameters."a=b" = "c";
            };
          };
        };
      };
    };

  inherit (import ../../../nix/eval-node.nix { module = node; }) config pkgs;
  inherit (pkgs) lib;
in
{
  refusals = map (entry: entry.message) (lib.filter (entry: !entry.assertion) config.assertions);
  appToml = config.system.services.app.configData."app.toml".source;
  unitOnNode = config.systemd.units."app.service".text;
  ghostunnel = lib.getExe pkgs.ghostunnel;
  images =
    lib.mapAttrs
      (_: image: {
        inherit (image) drvPath;
        inherit (image.settings) config;
        files = lib.listToAttrs (map (entry: lib.nameValuePair entry.path entry) image.settings.contents);
        roots = image.exportReferencesGraph.closure;
      })
      {
        inherit (config.fediversity.k8s.nativeImages)
          tunnel
          app
          socket
          nested
          command
          timer
          ;
      };
  scraped = map (job: {
    inherit (job) job_name metrics_path;
    inherit (lib.head job.dns_sd_configs) names type;
  }) config.services.prometheus.scrapeConfigs;
}
