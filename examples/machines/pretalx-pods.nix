# Written by `pod-roles split`. You may edit it, and then no later run replaces it.
# Checksum of the lines below: ecea3bbe257e40a8
{
  # By this name, `pod-roles split` sees the node without this module.
  key = "pod-roles/split";

  fediversity.podRoles = {
    # As `--scale pretalx-worker=3` asked.
    roles.pretalx-worker.replicas = 3;
    units.pretalx-worker = [ "pretalx-worker" ];

    # These run once, in the main pod.
    mainUnits = [
      "nginx"
      "postgresql"
      "postgresql-setup"
      "pretalx-clear-sessions"
      "pretalx-periodic"
      "pretalx-web"
      "redis-pretalx"
    ];
  };

  fediversity.k8s = {
    # Each unit is an ordinary container.
    runtime = "native";

    # No container of a native pod needs root.
    podSecurity = "restricted";

    # `pretalx-worker` in the role `pretalx-worker` uses /run/postgresql (from its setting
    # `database.host`), which only `postgresql` in the main pod provides.
    bridges.postgresql = {
      unit = "postgresql";
      socket = "/run/postgresql/.s.PGSQL.5432";
      pods = [ "pretalx-worker" ];
    };

    # `pretalx-worker` in the role `pretalx-worker` uses /run/redis-pretalx/redis.sock (from its
    # setting `celery.backend`), which only `redis-pretalx` in the main pod provides.
    bridges.redis-pretalx = {
      unit = "redis-pretalx";
      socket = "/run/redis-pretalx/redis.sock";
      pods = [ "pretalx-worker" ];
    };

    # `pretalx-worker` in the role `pretalx-worker` keeps state in /var/lib/pretalx, where no volume
    # is: each pod but the main pod starts with it empty; `nginx` in the main pod has a separate
    # copy.
    volumes.pretalx = {
      path = "/var/lib/pretalx";
      pods = [
        "main"
        "pretalx-worker"
      ];
    };

    # `nginx` in the main pod serves TCP port 80 and the firewall is open for it, but no Service
    # leads to that port.
    served.ports.http = {
      port = 80;
    };
  };
}
