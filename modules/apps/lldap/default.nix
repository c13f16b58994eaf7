# lldap: a unit on one machine, a role in a cluster.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  cfg = config.fediversity.lldap;
  inherit (import ../addresses.nix { inherit lib; }) authority isLocal loopbackFor;
  service = import ../modular-service.nix { inherit config lib; } "lldap";
  inherit (service) inRole role;

  ports = import ./ports.nix;
  bindUser = "authelia-bind";

  database = lib.optionalAttrs (cfg.databaseUrlFile != null) { database = cfg.databaseUrlFile; };
  files =
    database
    // {
      jwt = cfg.jwtSecretFile;
      seed = cfg.keySeedFile;
      admin = cfg.adminPasswordFile;
    }
    // lib.optionalAttrs cfg.tls.enable {
      certificate = cfg.tls.certificateFile;
      key = cfg.tls.keyFile;
    };
  at = service.locate "lldap" files;
  # `::` takes connections over IPv4 too.
  anyAddress = if config.networking.enableIPv6 then "::" else "0.0.0.0";
  ldapLoopback = if isLocal cfg.host then loopbackFor cfg.host else "127.0.0.1";

  environment = {
    LLDAP_LDAP_HOST = if isLocal cfg.host then ldapLoopback else anyAddress;
    LLDAP_HTTP_HOST = if inRole && service.serves ports.http then anyAddress else "127.0.0.1";
  }
  // cfg.environment
  // {
    LLDAP_LDAP_PORT = toString ports.ldap;
    LLDAP_HTTP_PORT = toString ports.http;
    LLDAP_LDAP_BASE_DN = cfg.baseDn;
    LLDAP_JWT_SECRET_FILE = at.jwt;
    LLDAP_KEY_SEED_FILE = at.seed;
    # The seed takes the place of a key file.
    LLDAP_KEY_FILE = "";
    LLDAP_LDAP_USER_DN = "admin";
    LLDAP_LDAP_USER_PASS_FILE = at.admin;
    # The provisioning logs in with the file, so the file must stay right.
    LLDAP_FORCE_LDAP_USER_PASS_RESET = "always";
  }
  // (
    if at ? database then
      { LLDAP_DATABASE_URL_FILE = at.database; }
    else
      { LLDAP_DATABASE_URL = "sqlite:///var/lib/lldap/users.db?mode=rwc"; }
  )
  // lib.optionalAttrs cfg.tls.enable {
    LLDAP_LDAPS_OPTIONS__ENABLED = "true";
    LLDAP_LDAPS_OPTIONS__PORT = toString ports.ldaps;
    LLDAP_LDAPS_OPTIONS__CERT_FILE = at.certificate;
    LLDAP_LDAPS_OPTIONS__KEY_FILE = at.key;
  };

  provisionFiles = database // {
    admin = cfg.adminPasswordFile;
    bind = cfg.bindPasswordFile;
  };
  provision = import ./provision {
    inherit
      lib
      pkgs
      bindUser
      ;
    ldapUrl = "ldap://${authority ldapLoopback ports.ldap}";
    httpUrl = "http://127.0.0.1:${toString ports.http}";
    inherit (cfg) baseDn groups;
    files = service.locate "lldap-provision" provisionFiles;
    watch = inRole;
  };

  bindSecret = baseNameOf cfg.bindPasswordFile;
  agentFile = "${config.fediversity.openbaoAgent.ldap.directory}/${bindSecret}";
in
{
  key = "pod-roles/apps/lldap";
  imports = [
    ../ldap
    ./options.nix
    ./publish-roles.nix
    ./refusals.nix
  ];

  config = lib.mkIf cfg.enable (
    lib.mkMerge [
      (service.define {
        argv = [
          (lib.getExe cfg.package)
          "run"
        ];
        inherit environment files;
      })
      {
        fediversity = {
          lldap.host = lib.mkOptionDefault service.host;
          lldap.readerBindPasswordFile = lib.mkOptionDefault (
            if inRole then agentFile else cfg.bindPasswordFile
          );
          ldap.provider = {
            url =
              if cfg.tls.enable then
                "ldaps://${authority cfg.host ports.ldaps}"
              else
                "ldap://${authority cfg.host ports.ldap}";
            inherit (cfg) baseDn;
            bindDn = "uid=${bindUser},ou=people,${cfg.baseDn}";
            caFile = if cfg.tls.enable then cfg.tls.caFile else null;
            passwordFile = cfg.readerBindPasswordFile;
          };
        };
      }

      (lib.mkIf (!inRole) {
        fediversity.podRoles.mainUnits = [ "lldap-provision" ];
        systemd.services.lldap-provision = {
          description = "Users and groups of lldap";
          wantedBy = [ "multi-user.target" ];
          wants = [ "lldap.service" ];
          after = [ "lldap.service" ];
          serviceConfig = {
            Type = "oneshot";
            RemainAfterExit = true;
            ExecStart = lib.getExe provision;
            Restart = "on-failure";
            RestartSec = 5;
            User = "lldap";
            DynamicUser = true;
            StateDirectory = "lldap-provision";
            LoadCredential = service.credentials provisionFiles;
          };
        };
      })

      (lib.mkIf inRole {
        fediversity.podRoles.services.lldap.companion = lib.getExe provision;
        # The readers and the role get the password from one entry.
        fediversity.openbaoAgent.ldap.secrets =
          lib.mkIf (cfg.readerBindPasswordFile == agentFile && role.secrets ? ${bindSecret})
            {
              ${bindSecret} = role.secrets.${bindSecret} // {
                restart = true;
              };
            };
        assertions = service.requiresSecrets (lib.attrValues files ++ [ cfg.bindPasswordFile ]);
      })
    ]
  );
}
