# Dovecot delivers the mail of the node's users to their homes, or to the spool.
{
  config,
  lib,
  podRolesModel,
  ...
}:
{
  fediversity.podRoles.facts = lib.mkIf config.services.dovecot2.enable or false {
    dovecot.writes = podRolesModel.accounts.homes // {
      "/var/spool/mail" = "1777 root root";
    };
  };
}
