# PostgreSQL, and a backup that has its user but only connects to it.
{
  networking.hostName = "db";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  services.postgresqlBackup.enable = true;
}
