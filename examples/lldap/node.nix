# lldap as a role with two replicas. The main pod publishes the members of a group to OpenBao.
{ config, ... }:
let
  inherit (config.fediversity) lldap openbaoAgent;
  field = field: {
    path = "kv/data/lldap";
    inherit field;
  };
  readAtStart = name: field name // { restart = true; };
in
{
  imports = [ ../../modules/apps/lldap ];
  networking.hostName = "id";
  system.stateVersion = "26.05";

  fediversity = {
    k8s.namespace = "id";
    k8s.openbao.address = "https://bao.example.org:8200";

    lldap = {
      enable = true;
      baseDn = "dc=example,dc=org";
      databaseUrlFile = "/run/secrets/database-url";
      tls.enable = true;
      tls.caFile = "${openbaoAgent.ldap.directory}/ca.pem";
      groups = [ "moderators" ];
      publishRoles.groups = [ "moderators" ];
      publishRoles.path = "kv/data/roles";
    };

    openbaoAgent.ldap.secrets."ca.pem" = {
      path = "pki/cert/ca_chain";
      template = "{{ .Data.certificate }}";
    };

    podRoles.roles.lldap = {
      service = "lldap";
      replicas = 2;
      companion = true;
      ports.ldaps.port = 6360;
      secrets = {
        jwt-secret = readAtStart "jwt_secret";
        key-seed = readAtStart "key_seed";
        admin-password = readAtStart "admin_password";
        bind-password = field "bind_password";
        database-url = {
          path = "database/creds/lldap";
          template = "postgres://{{ .Data.username | urlquery }}:{{ .Data.password | urlquery }}@postgres.example.org/lldap?sslmode=require";
          restart = true;
        };
        "ldaps.pem" = {
          path = "pki/issue/lldap";
          parameters.common_name = lldap.host;
          template = ''
            {{ .Data.certificate }}
            {{ .Data.private_key }}
          '';
          restart = true;
        };
      };
    };
  };
}
