# A reader of the ldap contract in each pod of the node's image. A scenario starts it.
{
  config,
  pkgs,
  utils,
  ...
}:
let
  ldap = config.fediversity.ldap.readers.probe-reader;
in
{
  fediversity.ldap.readers.probe-reader = { };
  fediversity.podRoles.sharedUnits = [ "probe-reader" ];

  systemd.services.probe-reader = {
    environment.LDAPTLS_CACERT = ldap.caFile;
    startLimitIntervalSec = 0;
    serviceConfig = {
      Type = "oneshot";
      DynamicUser = true;
      StandardOutput = "truncate:/run/probe-reader.ldif";
      ExecStart = utils.escapeSystemdExecArgs [
        "${pkgs.openldap}/bin/ldapsearch"
        "-xLLL"
        "-H${ldap.url}"
        "-D${ldap.bindDn}"
        "-y${ldap.passwordFile}"
        "-b${ldap.baseDn}"
        "(uid=authelia-bind)"
        "uid"
      ];
    };
  };
}
