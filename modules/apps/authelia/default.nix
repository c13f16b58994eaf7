# authelia behind the nginx of the main pod: a unit on one machine, a role in a cluster.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  cfg = config.fediversity.authelia;
  ldap = config.fediversity.ldap.readers.authelia;
  inherit (import ../addresses.nix { inherit lib; }) authority isLocal loopbackFor;
  service = import ../modular-service.nix { inherit config lib; } "authelia";
  inherit (service) inRole;

  port = import ./port.nix;
  upstream = "${if inRole then "https" else "http"}://${authority cfg.host port}";
  smtpLogin = cfg.smtp.login or null;

  files = lib.filterAttrs (_: file: file != null) {
    jwt = cfg.jwtSecretFile;
    session = cfg.sessionSecretFile;
    storage = cfg.storageKeyFile;
    ldap = ldap.passwordFile;
    ca = ldap.caFile;
    database = cfg.postgres.credentialsFile or null;
    smtp = smtpLogin.passwordFile or null;
    tls = if inRole then "/run/secrets/tls.pem" else null;
  };
  at = service.locate "authelia" files;

  # authelia has no null. A section such as `tls` is on once its key is there, and off without it.
  withoutNulls =
    value:
    if lib.isList value then
      map withoutNulls value
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.mapAttrs (_: withoutNulls) (lib.filterAttrs (_: each: each != null) value)
    else
      value;

  environment = lib.filterAttrs (_: value: value != null) {
    # The name of the database user changes with its password, and has no variable for a file.
    X_AUTHELIA_CONFIG = lib.concatStringsSep "," (
      [ "${cfg.settingsFile}" ] ++ lib.optional (at ? database) at.database
    );
    AUTHELIA_IDENTITY_VALIDATION_RESET_PASSWORD_JWT_SECRET_FILE = at.jwt;
    AUTHELIA_SESSION_SECRET_FILE = at.session;
    AUTHELIA_STORAGE_ENCRYPTION_KEY_FILE = at.storage;
    AUTHELIA_AUTHENTICATION_BACKEND_LDAP_PASSWORD_FILE = at.ldap;
    AUTHELIA_NOTIFIER_SMTP_PASSWORD_FILE = at.smtp or null;
    AUTHELIA_SERVER_TLS_CERTIFICATE = at.tls or null;
    AUTHELIA_SERVER_TLS_KEY = at.tls or null;
  };

  settings = {
    server.address = lib.mkDefault "tcp://${
      authority (if isLocal cfg.host then loopbackFor cfg.host else "") port
    }/";
    server.disable_healthcheck = true;
    certificates_directory =
      lib.mkIf (at ? ca)
        "${pkgs.linkFarm "authelia-authorities" { "ldap.pem" = at.ca; }}";
    authentication_backend = {
      ldap = {
        implementation = lib.mkDefault "lldap";
        address = ldap.url;
        base_dn = ldap.baseDn;
        user = ldap.bindDn;
      };
      # The user of the contract only reads.
      password_reset.disable = lib.mkDefault true;
      password_change.disable = lib.mkDefault true;
    };
    access_control.default_policy = lib.mkDefault "one_factor";
    session.cookies = [
      {
        domain = cfg.cookieDomain;
        authelia_url = "https://${cfg.domain}";
      }
    ];
    storage =
      if cfg.postgres == null then
        { local.path = "/var/lib/authelia/db.sqlite3"; }
      else
        { postgres = { inherit (cfg.postgres) address database; }; };
    notifier =
      if cfg.smtp == null then
        { filesystem.filename = "/var/lib/authelia/notifications.txt"; }
      else
        {
          smtp = {
            inherit (cfg.smtp) address sender;
            username = lib.mkIf (smtpLogin != null) smtpLogin.username;
          };
        };
  };

  portal = {
    forceSSL = lib.mkDefault true;
    locations."/" = {
      proxyPass = upstream;
      recommendedProxySettings = false;
      # authelia bans by the first forwarded address, so the client must not choose it.
      extraConfig = ''
        proxy_set_header Host $host;
        proxy_set_header X-Forwarded-For $remote_addr;
        proxy_set_header X-Forwarded-Host $host;
        proxy_set_header X-Forwarded-Proto https;
        proxy_set_header X-Forwarded-URI $request_uri;
      ''
      + lib.optionalString (inRole && cfg.caFile != null) ''
        proxy_ssl_verify on;
        proxy_ssl_verify_depth 3;
        proxy_ssl_server_name on;
        proxy_ssl_trusted_certificate ${builtins.toJSON "${cfg.caFile}"};
      '';
    };
  };

  protected = {
    extraConfig = ''
      auth_request /.authelia;
      auth_request_set $authelia_portal $upstream_http_location;
      error_page 401 =302 $authelia_portal;
    '';
    locations."= /.authelia" = {
      proxyPass = "${upstream}/api/authz/auth-request";
      recommendedProxySettings = false;
      extraConfig = ''
        internal;
        auth_request off;
        proxy_pass_request_body off;
        proxy_set_header Content-Length "";
        proxy_set_header X-Forwarded-For $remote_addr;
        proxy_set_header X-Original-Method $request_method;
        proxy_set_header X-Original-URL $scheme://$host$request_uri;
      '';
    };
  };
in
{
  key = "pod-roles/apps/authelia";
  imports = [
    ../ldap
    ./options.nix
    ./refusals.nix
  ];

  config = lib.mkIf cfg.enable (
    lib.mkMerge [
      (service.define {
        argv = [ (lib.getExe cfg.package) ];
        inherit environment files;
      })
      {
        fediversity = {
          authelia = {
            inherit settings;
            settingsFile = pkgs.writeText "authelia.yml" (builtins.toJSON (withoutNulls cfg.settings));
            host = lib.mkOptionDefault service.host;
          };
          ldap.readers.authelia = { };
          podRoles.mainUnits = [ "nginx" ];
        };
        services.nginx.enable = true;
        services.nginx.virtualHosts = lib.mkMerge [
          { ${cfg.domain} = portal; }
          (lib.mkIf cfg.forwardAuth.enable (lib.genAttrs cfg.forwardAuth.virtualHosts (_: protected)))
        ];

        # The contract asks for its own files.
        assertions = service.requiresSecrets (
          lib.attrValues (
            removeAttrs files [
              "ldap"
              "ca"
            ]
          )
        );
      }
    ]
  );
}
