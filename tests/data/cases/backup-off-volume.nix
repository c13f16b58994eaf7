# The dumps go to /var/backup, which ends with the container.
# expect: state-off-volume /var/backup
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  services.postgresqlBackup.enable = true;
  fediversity.podRoles.mainUnits = [
    "postgresql"
    "postgresql-setup"
    "postgresqlBackup"
  ];
}
