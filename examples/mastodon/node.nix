# nixpkgs' own Mastodon module, with Sidekiq in a role. Two bridges and a volume give it what it
# needs of the main pod. `./unmended.nix` lacks them, and `../mastodon-split` needs none.
{
  networking.hostName = "social";
  system.stateVersion = "26.05";

  services.mastodon = {
    enable = true;
    localDomain = "social.example.org";
    streamingProcesses = 1;
    # The queue `scheduler` must run once, so it has a process of its own.
    sidekiqProcesses = {
      scheduler.jobClasses = [ "scheduler" ];
      all.jobClasses = [
        "default"
        "fasp"
        "ingress"
        "mailers"
        "pull"
        "push"
      ];
    };
    smtp = {
      createLocally = false;
      host = "mail.example.org";
      fromAddress = "notifications@example.org";
    };
  };

  fediversity.podRoles = {
    roles.sidekiq.replicas = 2;
    units.sidekiq = [ "mastodon-sidekiq-all" ];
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

  fediversity.k8s = {
    bridges.postgresql = {
      unit = "postgresql";
      socket = "/run/postgresql/.s.PGSQL.5432";
      pods = [ "sidekiq" ];
    };
    bridges.redis = {
      unit = "redis-mastodon";
      socket = "/run/redis-mastodon/redis.sock";
      pods = [ "sidekiq" ];
    };
    volumes.mastodon = {
      path = "/var/lib/mastodon";
      pods = [
        "main"
        "sidekiq"
      ];
    };
  };
}
