# The database is on no volume, so each rollout loses it.
# expect: state-off-volume /srv/postgres
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql = {
    enable = true;
    dataDir = "/srv/postgres";
  };
  fediversity.podRoles.mainUnits = [
    "postgresql"
    "postgresql-setup"
  ];
}
