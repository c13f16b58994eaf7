# The program that makes the bind user and the groups, through lldap's loopback ports.
{
  lib,
  pkgs,
  ldapUrl,
  httpUrl,
  baseDn,
  bindUser,
  groups,
  # The paths of `admin` and `bind`, the passwords, and of `database`, its URL, if there is one.
  files,
  # Whether the program stays, to apply each new bind password.
  watch,
}:
let
  object = pkgs.writeShellApplication {
    name = "lldap-object";
    runtimeInputs = [
      pkgs.curl
      pkgs.jq
      pkgs.openldap
    ];
    # The queries of GraphQL have dollar signs between single quotes.
    excludeShellChecks = [ "SC2016" ];
    text = builtins.readFile ./object.sh;
  };

  # These stay out of the script, where shellcheck would take a user's quotes for mistakes.
  variables = pkgs.writeText "lldap-provision-variables" (
    lib.toShellVars {
      CONFIGURATION = "${./main.tf}";
      HTTP_URL = httpUrl;
      LDAP_URL = ldapUrl;
      BASE_DN = baseDn;
      ADMIN_PASSWORD_FILE = files.admin;
      BIND_PASSWORD_FILE = files.bind;
      DATABASE_URL_FILE = files.database or "";
      WATCH = lib.boolToString watch;
      TF_VAR_bind_user = bindUser;
      TF_VAR_groups = builtins.toJSON groups;
    }
  );
in
pkgs.writeShellApplication {
  name = "lldap-provision";
  runtimeInputs = [
    object
    pkgs.coreutils
    pkgs.curl
    pkgs.opentofu
  ];
  text = ''
    set -o allexport
    # shellcheck source=/dev/null
    source ${variables}
    set +o allexport

    ${builtins.readFile ./apply.sh}
  '';
}
