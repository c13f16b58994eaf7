# Sidekiq is a role. In the sound split media are in S3, keys are secrets, and the scheduler stays.
pieces: with pieces; {
  both = [
    {
      services.mastodon = {
        enable = true;
        localDomain = "example.org";
        streamingProcesses = 1;
        smtp.fromAddress = "mail@example.org";
      };
    }
    (role "sidekiq" 2 [ "mastodon-sidekiq-all" ])
    (shared [ "mastodon-init-dirs" ])
    (main [
      "mastodon-init-db"
      "mastodon-media-auto-remove"
      "mastodon-streaming-1"
      "mastodon-web"
      "redis-mastodon"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (main [
      "postfix"
      "postfix-setup"
    ])
  ];
  sound = [
    postgres
    (redis "mastodon")
    (main [ "mastodon-sidekiq-scheduler" ])
    {
      services.mastodon = {
        database = {
          createLocally = false;
          host = "node";
          port = 5432;
          passwordFile = "/run/secrets/database";
        };
        redis = {
          createLocally = false;
          enableUnixSocket = false;
          host = "node";
          port = 6379;
          passwordFile = "/run/secrets/redis";
        };
        smtp = {
          createLocally = false;
          host = "mail.example.org";
        };
        sidekiqProcesses = {
          all.jobClasses = [
            "default"
            "ingress"
            "mailers"
            "pull"
            "push"
          ];
          scheduler.jobClasses = [ "scheduler" ];
        };
        extraConfig = {
          S3_ENABLED = "true";
          S3_BUCKET = "media";
        };
        activeRecordEncryptionDeterministicKeyFile = "/run/secrets/deterministic-key";
        activeRecordEncryptionKeyDerivationSaltFile = "/run/secrets/salt";
        activeRecordEncryptionPrimaryKeyFile = "/run/secrets/primary-key";
        secretKeyBaseFile = "/run/secrets/key-base";
        vapidPrivateKeyFile = "/run/secrets/vapid-private";
        vapidPublicKeyFile = "/run/secrets/vapid-public";
      };
    }
  ];
}
