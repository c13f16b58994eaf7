# The database is in a role with no volume, so each rollout loses it.
# expect: state-off-volume /srv/postgres
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql = {
    enable = true;
    dataDir = "/srv/postgres";
  };
  fediversity.podRoles.roles.db = { };
  fediversity.podRoles.units.db = [
    "postgresql"
    "postgresql-setup"
  ];
}
