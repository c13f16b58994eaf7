# The options of `fediversity.lldap`.
{ lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  kinds = import ../option-kinds.nix { inherit lib; };
  inherit (kinds) secretFile text;
  groups =
    description:
    mkOption {
      type = types.listOf types.nonEmptyStr;
      default = [ ];
      example = [ "moderators" ];
      inherit description;
    };
in
{
  options.fediversity.lldap = {
    enable = lib.mkEnableOption "lldap, as the modular service `lldap` and the provider of the ldap contract";
    package = lib.mkPackageOption pkgs "lldap" { };
    baseDn = text "dc=example,dc=org" "The root of the directory.";
    host = kinds.host "The name at which readers reach lldap. Its certificate must have this name.";
    groups = groups "The groups to make. A group that leaves this list is deleted.";
    environment = mkOption {
      type = types.attrsOf types.str;
      default = { };
      example.LLDAP_HTTP_URL = "https://users.example.org";
      description = "Further variables of lldap. The store holds their values, so none may be a secret.";
    };

    jwtSecretFile = secretFile "jwt-secret" "The key of lldap's tokens.";
    keySeedFile = secretFile "key-seed" "The seed of the key that protects the passwords. A new seed makes all passwords useless.";
    adminPasswordFile = secretFile "admin-password" "The password of the user `admin`, at least 8 characters. lldap sets it at each start.";
    bindPasswordFile = secretFile "bind-password" "The password that the user `authelia-bind` gets.";
    readerBindPasswordFile = mkOption {
      type = types.externalPath;
      defaultText = lib.literalMD "with a role, a file that an agent writes from the role's secret; otherwise `bindPasswordFile`";
      description = "Where the units of the node find the password of `authelia-bind`.";
    };
    databaseUrlFile = mkOption {
      type = types.nullOr types.externalPath;
      default = null;
      example = "/run/secrets/database-url";
      description = "The file with a `postgres://` URL that names its `sslmode`. `null` keeps the data in SQLite, under `/var/lib`.";
    };

    tls = {
      enable = lib.mkEnableOption "LDAPS on port 6360";
      certificateFile = secretFile "ldaps.pem" "The certificate and its chain.";
      keyFile = secretFile "ldaps.pem" "The private key. It can share a file with the certificate.";
      caFile = kinds.caFile "The authority with which readers verify the certificate.";
    };

    publishRoles = {
      groups = groups "The groups whose members `lldap-publish-roles` writes to OpenBao. Without any, there is no such unit.";
      path = text "kv/data/roles" "The KV v2 entry, with `data` after the mount. It gets a field for each group: the sorted list of its members.";
    };
  };
}
