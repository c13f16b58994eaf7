# The dumps go to /var/backup, which only the script knows, so it ends with the container.
# expect: state-off-volume /var/backup
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services.dump = {
    startAt = "daily";
    script = "pg_dumpall > /var/backup/all";
  };
}
