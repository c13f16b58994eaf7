# authelia as a role behind the nginx of the main pod, with the users of the lldap example.
{ config, ... }:
let
  inherit (config.fediversity) authelia openbaoAgent;
  field = path: field: {
    inherit path field;
    restart = true;
  };
  authority = {
    path = "pki/cert/ca_chain";
    template = "{{ .Data.certificate }}";
    restart = true;
  };
in
{
  imports = [
    ../../modules/apps/authelia
    ../lldap/node.nix
  ];

  fediversity = {
    k8s.served.ports.https.port = 443;
    k8s.served.sources.cidrs = [ "0.0.0.0/0" ];

    authelia = {
      enable = true;
      domain = "auth.example.org";
      cookieDomain = "example.org";
      caFile = "${openbaoAgent.nginx.directory}/ca.pem";
      postgres.address = "tcp://postgres.example.org:5432";
      postgres.database = "authelia";
      settings.storage.postgres.tls.server_name = "postgres.example.org";
      smtp.address = "submission://mail.example.org:587";
      smtp.sender = "auth@example.org";
    };

    openbaoAgent.nginx = {
      shared = false;
      units = [ "nginx" ];
      secrets."ca.pem" = authority;
      secrets."site.pem" = field "kv/data/site" "certificate_and_key";
    };

    podRoles.roles.authelia = {
      service = "authelia";
      ports.https.port = 9091;
      secrets = {
        reset-secret = field "kv/data/authelia" "reset_secret";
        session-secret = field "kv/data/authelia" "session_secret";
        storage-key = field "kv/data/authelia" "storage_key";
        # The two files of the ldap contract.
        bind-password = field "kv/data/lldap" "bind_password";
        "ca.pem" = authority;
        "database.yml" = {
          path = "database/creds/authelia";
          template = ''
            storage:
              postgres:
                username: {{ .Data.username | toJSON }}
                password: {{ .Data.password | toJSON }}
          '';
          restart = true;
        };
        "tls.pem" = {
          path = "pki/issue/authelia";
          parameters.common_name = authelia.host;
          template = ''
            {{ .Data.certificate }}
            {{ .Data.private_key }}
          '';
          restart = true;
        };
      };
    };
  };

  networking.firewall.allowedTCPPorts = [ 443 ];
  services.nginx.virtualHosts.${authelia.domain} = {
    sslCertificate = "${openbaoAgent.nginx.directory}/site.pem";
    sslCertificateKey = "${openbaoAgent.nginx.directory}/site.pem";
  };
}
