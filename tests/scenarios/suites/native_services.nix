# A modular service with a sub-service, a companion and secrets from OpenBao, as a native role.
{
  vm = null;
  nodes.native-services =
    {
      busybox,
      config,
      lib,
      probe,
      ...
    }:
    let
      field = field: {
        path = "kv/data/native";
        inherit field;
      };
      companion = import ../probe/script.nix {
        inherit busybox;
        inherit (config.nixpkgs.hostPlatform) system;
      } "companion" (toString (probe.command [ "companion" ]));
    in
    {
      imports = [ ../probe/base.nix ];
      systemd.services.probe-shared.enable = false;
      system.services.probe-api = {
        process.argv = probe.command [ "service" ];
        services.helper = {
          process.argv = probe.command [ "idle" ];
          systemd.service.serviceConfig.DynamicUser = true;
        };
      };

      fediversity.k8s = {
        namespace = "native-services";
        runtime = "native";
        podSecurity = "restricted";
      };
      fediversity.podRoles = {
        sharedUnits = lib.mkForce [ ];
        roles.api = {
          service = "probe-api";
          replicas = 2;
          companion = true;
          ports.http.port = 8080;
          peers.port = 8080;
          secrets = {
            plain = field "plain";
            key = field "key" // {
              restart = true;
            };
          };
        };
        services.probe-api = {
          environment = {
            GREETING = "grüß $HOME $(id) \"100%\"";
            PATH = "${busybox}/bin";
          };
          companion = "${companion}/bin/companion";
        };
      };
    };
}
