# The processes of `services.mastodon`, by where they run.
{ config, lib }:
let
  inherit (config.fediversity) podRoles;
  inherit (config.services) mastodon;
  # A process with no classes serves all queues. The one that serves `scheduler` starts the periodic jobs.
  schedules = _: process: process.jobClasses == [ ] || lib.elem "scheduler" process.jobClasses;
  unitsOf = lib.mapAttrsToList (name: _: "mastodon-sidekiq-${name}");
in
rec {
  split = podRoles.method == "k8s" && podRoles.roles ? sidekiq;
  workers = lib.filterAttrs (name: process: !schedules name process) mastodon.sidekiqProcesses;
  workerUnits = unitsOf workers;
  mainDaemons = [
    "mastodon-web"
  ]
  ++ map (number: "mastodon-streaming-${toString number}") (lib.range 1 mastodon.streamingProcesses)
  ++ unitsOf (lib.filterAttrs schedules mastodon.sidekiqProcesses);

  # The options of `services.mastodon` that name a secret file, by its field in OpenBao.
  secretOptions = lib.mapAttrs (_: lib.splitString ".") {
    secret_key_base = "secretKeyBaseFile";
    vapid_private_key = "vapidPrivateKeyFile";
    vapid_public_key = "vapidPublicKeyFile";
    active_record_encryption_deterministic_key = "activeRecordEncryptionDeterministicKeyFile";
    active_record_encryption_key_derivation_salt = "activeRecordEncryptionKeyDerivationSaltFile";
    active_record_encryption_primary_key = "activeRecordEncryptionPrimaryKeyFile";
    database_password = "database.passwordFile";
    redis_password = "redis.passwordFile";
    smtp_password = "smtp.passwordFile";
    elasticsearch_password = "elasticsearch.passwordFile";
  };
}
