# Written by `pod-roles split`. You may edit it, and then no later run replaces it.
# Checksum of the lines below: 5b655e021559ad65
{
  # By this name, `pod-roles split` sees the node without this module.
  key = "pod-roles/split";

  fediversity.podRoles = {
    # As `--scale postgresql=1` asked.
    roles.postgresql.replicas = 1;
    units.postgresql = [
      "postgresql"
      "postgresql-setup"
    ];

    # These run once, in the main pod.
    mainUnits = [ "postgresqlBackup" ];
  };

  fediversity.k8s = {
    # Each unit is an ordinary container.
    runtime = "native";

    # No container of a native pod needs root.
    podSecurity = "restricted";

    # `postgresqlBackup` in the main pod depends on `postgresql` in the role `postgresql` and names
    # no other host for it, so it probably connects to a socket in /run/postgresql or to localhost.
    bridges.postgresql = {
      unit = "postgresql";
      socket = "/run/postgresql/.s.PGSQL.5432";
      pods = [ "main" ];
    };
    bridges.postgresql-5432 = {
      unit = "postgresql";
      port = 5432;
      pods = [ "main" ];
    };

    # `postgresql-setup` in the role `postgresql` uses /var/lib/postgresql, where no volume is: each
    # pod but the main pod starts with it empty.
    volumes.postgresql = {
      path = "/var/lib/postgresql";
      pods = [
        "main"
        "postgresql"
      ];
    };

    # `postgresqlBackup` in the main pod keeps data in /var/backup/postgresql, which is on no
    # volume: each new pod starts without it.
    volumes.var-backup-postgresql = {
      path = "/var/backup/postgresql";
      pods = [ "main" ];
    };
  };
}
