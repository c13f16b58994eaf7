{
  nodes.services =
    {
      busybox,
      config,
      hostAddress,
      probe,
      ...
    }:
    let
      field = field: {
        path = "kv/data/probe";
        inherit field;
      };
      certificate = name: {
        path = "pki/issue/internal";
        parameters.common_name = name;
        template = "{{ .Data.certificate }}";
      };
      companion = import ../probe/script.nix {
        inherit busybox;
        inherit (config.nixpkgs.hostPlatform) system;
      } "companion" (toString (probe.command [ "companion" ]));
    in
    {
      imports = [ ../probe/base.nix ];
      system.services.probe-api.process.argv = probe.command [ "service" ];

      fediversity.k8s.namespace = "services";
      fediversity.podRoles = {
        roles.api = {
          service = "probe-api";
          replicas = 2;
          companion = true;
          ports.http.port = 8080;
          metrics = {
            port = 9100;
            path = "/stats";
          };
          peers.port = 8080;
          secrets = {
            plain = field "plain";
            key = field "key" // {
              restart = true;
            };
            decoded = field "binary" // {
              encoding = "base64";
            };
            undecoded = field "binary";
            variable = field "env" // {
              variable = "WANTED";
            };
            env-file = field "env";
            user = field "user";
            template = {
              path = "kv/data/probe";
              template = "{{ .Data.data.user }}@{{ .Data.data.host }}";
            };
            "api.pem" = certificate "probe-api" // {
              restart = true;
            };
            "other.pem" = certificate "other";
            database = {
              path = "database/creds/probe";
              template = "postgres://{{ .Data.username }}:{{ .Data.password | urlquery }}@${hostAddress}/postgres";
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
