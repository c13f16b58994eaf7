# A node with five native roles, each of which gets an image.
{ lib, ... }:
let
  queues = [
    "default"
    "ingress"
    "mailers"
    "pull"
    "push"
  ];
in
{
  networking.hostName = "social";
  system.stateVersion = "26.05";
  services.mastodon = {
    enable = true;
    localDomain = "example.org";
    streamingProcesses = 1;
    smtp = {
      createLocally = false;
      fromAddress = "mail@example.org";
    };
    sidekiqProcesses = lib.genAttrs (queues ++ [ "scheduler" ]) (queue: {
      jobClasses = [ queue ];
    });
  };
  fediversity = {
    k8s = {
      runtime = "native";
      volumes.mastodon = {
        path = "/var/lib/mastodon";
        pods = [ "main" ] ++ queues;
      };
      bridges =
        lib.mapAttrs
          (unit: socket: {
            inherit unit socket;
            pods = queues;
          })
          {
            postgresql = "/run/postgresql/.s.PGSQL.5432";
            redis-mastodon = "/run/redis-mastodon/redis.sock";
          };
    };
    podRoles = {
      roles = lib.genAttrs queues (_: { });
      units = lib.genAttrs queues (queue: [ "mastodon-sidekiq-${queue}" ]);
      mainUnits = [
        "mastodon-init-db"
        "mastodon-init-dirs"
        "mastodon-media-auto-remove"
        "mastodon-sidekiq-scheduler"
        "mastodon-streaming-1"
        "mastodon-web"
        "postgresql"
        "postgresql-setup"
        "redis-mastodon"
      ];
    };
  };
}
