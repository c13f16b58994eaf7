# Changes to the examples, each with a part of every message that it must cause.
let
  lib = import <nixpkgs/lib>;
  inherit (lib) mkForce;
  case = example: change: expected: { inherit example change expected; };

  lldap = options: case "lldap" { fediversity.lldap = options; };
  lldapRole = role: case "lldap" { fediversity.podRoles.roles.lldap = role; };
  authelia = options: case "authelia" { fediversity.authelia = options; };
  autheliaRole = role: case "authelia" { fediversity.podRoles.roles.authelia = role; };
  mastodon = options: case "mastodon-split" { services.mastodon = options; };
  agents = agents: case "mastodon-split" { fediversity.openbaoAgent = agents; };

  process = jobClasses: {
    inherit jobClasses;
    threads = 1;
  };
  password = {
    path = "kv/data/x";
    field = "password";
  };
  onMachine = case: case // { method = "machine"; };
in
{
  lldap-example = lldap { } [ ];
  lldap-without-companion = lldapRole { companion = mkForce false; } [ "companion = true" ];
  lldap-on-loopback = lldap { host = "127.0.0.1"; } [
    "loopback address 127.0.0.1"
  ];
  lldap-reader-in-run-secrets = lldap { readerBindPasswordFile = "/var/run//secrets/bind"; } [
    "remove `fediversity.lldap.readerBindPasswordFile`"
  ];
  lldap-reader-elsewhere = lldap { readerBindPasswordFile = "/run/secrets-of-mine/bind"; } [ ];
  lldap-without-tls = lldap { tls.enable = mkForce false; } [ "tls.enable = true" ];
  lldap-without-authority = lldap { tls.caFile = mkForce null; } [ "must verify its certificate" ];
  lldap-authority-in-run-secrets = lldap { tls.caFile = mkForce "/run/secrets/ca.pem"; } [
    "have no /run/secrets/ca.pem"
  ];
  lldap-on-sqlite = lldap { databaseUrlFile = mkForce null; } [ "no volume for SQLite" ];
  lldap-on-plain-port = lldapRole { ports = mkForce { ldap.port = 3890; }; } [
    "ports.ldaps.port = 6360"
    "in plain text"
  ];
  lldap-without-secrets =
    lldap
      {
        jwtSecretFile = "/run/keys/jwt";
        bindPasswordFile = "/run/keys/bind";
      }
      [
        "reads /run/secrets/jwt\n"
        "reads /run/secrets/bind\n"
      ];
  lldap-with-twin-names = lldap { bindPasswordFile = "/run/keys/admin-password"; } [
    "would both be /run/secrets/admin-password"
  ];
  lldap-with-expiring-secret = lldapRole { secrets.database-url.restart = mkForce false; } [
    "can expire: database-url\n"
  ];
  lldap-in-two-roles = case "lldap" { fediversity.podRoles.roles.more.service = "lldap"; } [
    "and so does `more`"
  ];
  lldap-on-a-machine = onMachine (
    lldap {
      host = "localhost";
      tls.enable = mkForce false;
      databaseUrlFile = mkForce null;
    } [ ]
  );
  publisher-without-server = case "lldap" { fediversity.k8s.openbao.address = mkForce null; } [
    "publishRoles` needs"
    "openbaoAgent.ldap` needs"
  ];
  publisher-with-pattern = lldap { publishRoles.path = mkForce "kv/data/*"; } [
    "would be a pattern"
  ];
  publisher-without-agent = case "lldap" { fediversity.openbaoAgent.ldap.secrets = mkForce { }; } [
    "has no secret and does not run"
  ];

  reader-of-no-unit = case "lldap" { fediversity.ldap.readers.ngnix = { }; } [
    "readers.ngnix` must have the name"
    "do not exist: ngnix\n"
  ];
  reader-apart-from-directory = case "authelia" {
    fediversity.podRoles.roles.lldap.service = mkForce "other";
  } [ "where ldaps://localhost:6360 does not lead" ];
  reader-without-its-files = case "authelia" {
    fediversity.lldap.tls.caFile = mkForce "/run/authority.pem";
  } [ "secrets.\"authority.pem\"" ];

  authelia-example = authelia { } [ ];
  authelia-on-loopback = authelia { host = "::1"; } [ "loopback address ::1" ];
  authelia-without-authority = authelia { caFile = mkForce null; } [ "authelia.caFile" ];
  authelia-authority-in-run-secrets = authelia { caFile = mkForce "/run/secrets/ca.pem"; } [
    "has no /run/secrets/ca.pem"
  ];
  authelia-without-secret = authelia { storageKeyFile = "/run/keys/storage"; } [
    "reads /run/secrets/storage\n"
  ];
  authelia-on-local-file = authelia { postgres = mkForce null; } [ "no volume for a local database" ];
  authelia-without-smtp = authelia { smtp = mkForce null; } [ "set `fediversity.authelia.smtp`" ];
  authelia-with-forward-auth = authelia { forwardAuth.enable = true; } [ "forwardAuth.enable" ];
  authelia-on-local-postgres = authelia { postgres.address = mkForce "unix:///run/postgresql"; } [
    "no local Postgres"
  ];
  authelia-replicated-without-port =
    autheliaRole
      {
        replicas = 2;
        ports = mkForce { };
      }
      [
        "ports.https.port = 9091"
        "their own sessions"
      ];
  authelia-replicated-with-redis = case "authelia" {
    fediversity.podRoles.roles.authelia.replicas = 2;
    fediversity.authelia.settings.session.redis.host = "redis.example.org";
  } [ ];
  authelia-on-a-machine = onMachine (
    authelia {
      caFile = mkForce null;
      postgres = mkForce null;
      smtp = mkForce null;
      forwardAuth.enable = true;
    } [ ]
  );

  mastodon-example = mastodon { } [ ];
  mastodon-disabled = mastodon { enable = mkForce false; } [
    "needs `services.mastodon.enable`"
    "do not exist: nginx\n"
  ];
  mastodon-with-one-process = mastodon { sidekiqProcesses = mkForce { all = process [ ]; }; } [
    "must run once"
  ];
  mastodon-with-idle-queues = mastodon { sidekiqProcesses.workers = mkForce (process [ "push" ]); } [
    "queues: default fasp ingress mailers pull\n"
  ];
  mastodon-on-local-servers =
    mastodon
      {
        database.host = mkForce "/run/postgresql";
        redis.createLocally = mkForce true;
        smtp.host = mkForce "127.0.0.1";
        elasticsearch.host = "localhost";
        extraConfig.CACHE_REDIS_URL = "redis://:password@[::1]:6379/1";
      }
      [
        (lib.concatMapStringsSep ", " (option: "`services.mastodon.${option}`") [
          "database.host"
          "elasticsearch.host"
          "extraConfig.CACHE_REDIS_URL"
          "redis.host"
          "smtp.host"
        ])
      ];
  mastodon-mails-from-main = mastodon {
    smtp.host = mkForce "127.0.0.1";
    sidekiqProcesses = mkForce {
      all = process [ ];
      push = process [ "push" ];
    };
  } [ ];
  mastodon-without-s3 = mastodon { extraConfig = mkForce { }; } [ "S3_ENABLED" ];
  mastodon-without-openbao = case "mastodon-split" {
    fediversity.mastodon.secretsPath = mkForce null;
  } [ "`services.mastodon.secretKeyBaseFile`" ];
  mastodon-with-main-files = mastodon {
    smtp.passwordFile = "/run/openbao-agent-nginx/secrets/site.pem";
    extraEnvFiles = [ "/var/lib/mastodon/env" ];
  } [ "`services.mastodon.smtp.passwordFile`, `services.mastodon.extraEnvFiles`\n" ];
  mastodon-on-a-machine = onMachine (mastodon { extraConfig = mkForce { }; } [ ]);

  agent-with-mistakes =
    agents
      {
        Mail.secrets."../password" = password;
        nginx.units = [ "mastodon-sidekiq-workers" ];
        nginx.secrets = {
          both = password // {
            template = "x";
          };
          neither.path = "kv/data/x";
          parameters = password // {
            parameters.ttl = "1h";
          };
        };
      }
      [
        "Mail` needs a name"
        "`../password` of `fediversity.openbaoAgent.Mail` is not the plain name"
        "run in others: mastodon-sidekiq-workers\n"
        "`both` of `fediversity.openbaoAgent.nginx` is neither a field nor"
        "`neither` of `fediversity.openbaoAgent.nginx` is neither a field nor"
        "`parameters` of `fediversity.openbaoAgent.nginx` is neither a field nor"
      ];
  agent-with-wrong-secrets =
    agents
      {
        mail.secrets = {
          star = password // {
            path = "kv/data/*";
          };
          plus = password // {
            path = "kv/+/mail";
          };
          literal = password // {
            path = "kv/data/a+b*c";
          };
          empty = password // {
            path = "";
          };
          variable = password // {
            variable = "1A";
          };
          parameter = {
            path = "pki/issue/mail";
            template = "x";
            parameters."a=b" = "c";
          };
        };
      }
      [
        "[invalid-secret]: the secret `star` of `fediversity.openbaoAgent.mail` has a path that would be a pattern"
        "`plus` of `fediversity.openbaoAgent.mail` has a path that would be a pattern"
        "has an empty path"
        "has a variable"
        "has a parameter"
      ];
}
