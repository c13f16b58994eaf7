# The options of `fediversity.authelia`.
{ lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  text =
    example: description:
    mkOption {
      type = types.nonEmptyStr;
      inherit example description;
    };
  secretFile =
    name: description:
    mkOption {
      type = types.externalPath;
      default = "/run/secrets/${name}";
      inherit description;
    };
  optional =
    description: options:
    mkOption {
      type = types.nullOr (types.submodule { inherit options; });
      default = null;
      inherit description;
    };
in
{
  options.fediversity.authelia = {
    enable = lib.mkEnableOption "authelia, as the modular service `authelia` behind nginx, with the users of the ldap contract";
    package = lib.mkPackageOption pkgs "authelia" { };
    domain = text "auth.example.org" "The virtual host of the portal. Give it a certificate in `services.nginx.virtualHosts`.";
    cookieDomain = text "example.org" "The domain in which a login holds. It contains `domain`.";
    host = mkOption {
      type = types.nonEmptyStr;
      defaultText = lib.literalMD "the full name of the role's Service, or `localhost` without a role";
      description = "The name at which nginx reaches authelia. The certificate of a role must have this name.";
    };
    caFile = mkOption {
      type = types.nullOr types.path;
      default = null;
      example = lib.literalExpression "./ca.pem";
      description = "The authority with which nginx verifies the certificate of the role.";
    };

    jwtSecretFile = secretFile "reset-secret" "The key of the links that reset a password.";
    sessionSecretFile = secretFile "session-secret" "The key of the sessions in Redis.";
    storageKeyFile = secretFile "storage-key" "The key of the stored data, at least 20 characters. The data is useless without it.";

    postgres = optional "The database. `null` keeps the data in a local file, under `/var/lib`." {
      address = text "tcp://postgres.example.org:5432" "The address of the server.";
      database = text "authelia" "The name of the database.";
      credentialsFile = secretFile "database.yml" "A YAML or JSON file that sets `storage.postgres.username` and `storage.postgres.password`.";
    };
    smtp =
      optional "The mail server. `null` writes the notifications to a local file, under `/var/lib`."
        {
          address = text "submission://mail.example.org:587" "The address of the server.";
          sender = text "auth@example.org" "The sender of the notifications.";
          login = optional "The account at the server, if it needs one." {
            username = text "auth" "The name of the account.";
            passwordFile = secretFile "smtp-password" "Its password.";
          };
        };
    forwardAuth = {
      enable = lib.mkEnableOption "a check with authelia of each request to `forwardAuth.virtualHosts`";
      virtualHosts = mkOption {
        type = types.listOf types.nonEmptyStr;
        default = [ ];
        example = [ "wiki.example.org" ];
        description = "The names in `services.nginx.virtualHosts` that need a login.";
      };
    };
    settings = mkOption {
      inherit (pkgs.formats.json { }) type;
      default = { };
      example.access_control.default_policy = "two_factor";
      description = "Further configuration of authelia. The store holds it, so it may have no secret.";
    };
  };
}
