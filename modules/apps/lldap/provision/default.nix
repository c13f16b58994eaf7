# The program that makes the bind user and the groups, through lldap's loopback ports.
{
  lib,
  pkgs,
  ports,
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
    text = builtins.readFile ./object.sh;
  };
in
pkgs.writeShellApplication {
  name = "lldap-provision";
  runtimeInputs = [
    object
    pkgs.coreutils
    pkgs.curl
    pkgs.opentofu
  ];
  runtimeEnv = {
    CONFIGURATION = "${./main.tf}";
    HTTP_URL = "http://127.0.0.1:${toString ports.http}";
    LDAP_URL = "ldap://127.0.0.1:${toString ports.ldap}";
    BASE_DN = baseDn;
    ADMIN_PASSWORD_FILE = files.admin;
    BIND_PASSWORD_FILE = files.bind;
    DATABASE_URL_FILE = files.database or "";
    WATCH = lib.boolToString watch;
    TF_VAR_bind_user = bindUser;
    TF_VAR_groups = builtins.toJSON groups;
  };
  # These checks take the quotes and the dollar signs of a value for mistakes.
  excludeShellChecks = [
    "SC2016"
    "SC2089"
    "SC2090"
  ];
  text = builtins.readFile ./apply.sh;
}
