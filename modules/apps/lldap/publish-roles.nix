# `lldap-publish-roles`: a reader of the ldap contract that copies the members of groups to OpenBao.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s lldap openbaoAgent;
  cfg = lldap.publishRoles;
  unit = "lldap-publish-roles";
  ldap = config.fediversity.ldap.readers.${unit};
  inherit (import ../modular-service.nix { inherit config lib; } unit) credentials;
  requires =
    holds: import ../requires.nix { inherit lib; } unit holds "fediversity.lldap.publishRoles";

  variables = {
    LDAP_URL = ldap.url;
    BASE_DN = ldap.baseDn;
    BIND_DN = ldap.bindDn;
    ROLE_GROUPS = builtins.toJSON cfg.groups;
    ENTRY_URL = "${lib.removeSuffix "/" (toString k8s.openbao.address)}/v1/${
      lib.concatMapStringsSep "/" lib.escapeURL (lib.splitString "/" cfg.path)
    }";
    INTERVAL = toString k8s.openbao.refreshSeconds;
    LDAPTLS_CACERT = lib.defaultTo "/etc/ssl/certs/ca-certificates.crt" ldap.caFile;
    LDAPTLS_REQCERT = "demand";
  }
  // lib.optionalAttrs (k8s.openbao.caCertificate != null) {
    CURL_CA_BUNDLE = builtins.toFile "openbao-ca.pem" k8s.openbao.caCertificate;
  };
in
{
  config = lib.mkIf (lldap.enable && cfg.groups != [ ]) {
    fediversity = {
      ldap.readers.${unit} = { };
      podRoles.mainUnits = [ unit ];
      # The main pod must not wait for the role.
      podRoles.readinessExempt = [ unit ];
      k8s.openbao.nodePolicy.${cfg.path} = [
        "create"
        "read"
        "update"
      ];
    };

    systemd.services.${unit} = {
      description = "Members of the role groups, from lldap to OpenBao";
      wantedBy = [ "multi-user.target" ];
      after = [ "network.target" ];
      path = [
        pkgs.curl
        pkgs.jq
        pkgs.openldap
      ];
      # NixOS leaves specifiers in the values of variables.
      environment = lib.mapAttrs (_: lib.replaceStrings [ "%" ] [ "%%" ]) variables;
      script = builtins.readFile ./publish-roles.sh;
      # The unit ends when lldap or OpenBao does not answer, and never counts as failed.
      startLimitIntervalSec = 0;
      serviceConfig = {
        Restart = "always";
        RestartMode = "direct";
        RestartSec = 5;
        DynamicUser = true;
        LoadCredential = credentials {
          password = ldap.passwordFile;
          token = openbaoAgent.ldap.tokenFile;
        };
      };
    };

    assertions = [
      (requires (k8s.openbao.address != null)
        "`fediversity.lldap.publishRoles` needs the address of OpenBao"
        "set `fediversity.k8s.openbao.address`"
      )
      (requires (config.fediversity.podRoles.method == "k8s" -> openbaoAgent.ldap.secrets != { })
        "`fediversity.lldap.publishRoles` uses the token of `fediversity.openbaoAgent.ldap`, which has no secret and does not run"
        "let that agent write `fediversity.lldap.readerBindPasswordFile`"
      )
      (requires (!import ../../../nix/rules/is-policy-pattern.nix cfg.path)
        "`fediversity.lldap.publishRoles.path` would be a pattern in the node's policy"
        "name one entry: a path cannot end in `*`, or have `+` as a part"
      )
    ];
  };
}
