# The options of `fediversity.authelia`.
{ lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  kinds = import ../option-kinds.nix { inherit lib; };
  inherit (kinds) secretFile text;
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
    host = kinds.host "The name at which nginx reaches authelia. The certificate of a role must have this name.";
    caFile = kinds.caFile "The authority with which nginx verifies the certificate of the role.";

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
      description = "Further configuration of authelia. The store holds it, so it may have no secret. A key whose value is `null` is left out.";
    };
    settingsFile = mkOption {
      type = types.package;
      internal = true;
      description = "The file that authelia reads `settings` from.";
    };
  };
}
