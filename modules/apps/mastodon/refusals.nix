# The configurations of Mastodon that cannot work with Sidekiq in pods of its own.
{ config, lib, ... }:
let
  cfg = config.fediversity.mastodon;
  inherit (config.services) mastodon;
  parts = import ./parts.nix { inherit config lib; };
  inherit (import ../addresses.nix { inherit lib; }) isLocal;

  requires = import ../requires.nix { inherit lib; } "mastodon";
  workersNeed =
    holds: option: message:
    requires holds "services.mastodon.${option}"
      "the role `sidekiq` runs Mastodon's workers, ${message}";
  optionNames = lib.concatMapStringsSep ", " (option: "`services.mastodon.${option}`");

  queuesOf = processes: lib.concatMap (process: process.jobClasses) (lib.attrValues processes);
  unserved =
    lib.optionals
      (lib.all (process: process.jobClasses != [ ]) (lib.attrValues mastodon.sidekiqProcesses))
      (
        lib.subtractLists (queuesOf mastodon.sidekiqProcesses) [
          "default"
          "fasp"
          "ingress"
          "mailers"
          "pull"
          "push"
        ]
      );

  addresses = {
    "database.host" = mastodon.database.host;
    "redis.host" =
      if mastodon.redis.createLocally && mastodon.redis.enableUnixSocket then
        "/run"
      else
        mastodon.redis.host;
    "elasticsearch.host" = mastodon.elasticsearch.host;
    "smtp.host" = if lib.elem "mailers" (queuesOf parts.workers) then mastodon.smtp.host else null;
  }
  // lib.concatMapAttrs (
    variable: value:
    lib.optionalAttrs (
      builtins.match "(.*_)?(DB_HOST|DATABASE_URL|REDIS_HOST|REDIS_URL|S3_ENDPOINT|ES_HOST|SMTP_SERVER)" variable
      != null
    ) { "extraConfig.${variable}" = value; }
  ) mastodon.extraConfig;
  local = lib.filterAttrs (_: address: address != null && isLocal (toString address)) addresses;

  sharedFiles = lib.concatMap (
    agent:
    lib.optionals agent.shared (map (name: "${agent.directory}/${name}") (lib.attrNames agent.secrets))
  ) (lib.attrValues config.fediversity.openbaoAgent);
  inEachPod =
    file:
    file == null || lib.elem "${file}" sharedFiles || lib.hasPrefix "${builtins.storeDir}/" "${file}";
  podFiles =
    map (lib.concatStringsSep ".") (
      lib.filter (option: !inEachPod (lib.getAttrFromPath option mastodon)) (
        lib.attrValues parts.secretOptions
      )
    )
    ++ lib.optional (!lib.all inEachPod mastodon.extraEnvFiles) "extraEnvFiles";
in
{
  config.assertions = lib.mkIf cfg.enable (
    [
      (requires mastodon.enable "fediversity.mastodon.enable"
        "`fediversity.mastodon.enable` needs `services.mastodon.enable`"
        "turn both on, or both off"
      )
    ]
    ++ lib.optionals (mastodon.enable && parts.split) [
      (workersNeed (parts.workers != { }) "sidekiqProcesses"
        "but each Sidekiq process serves the queue `scheduler`, which must run once"
        "add a process with other `jobClasses` to `services.mastodon.sidekiqProcesses`"
      )
      (workersNeed (unserved == [ ]) "sidekiqProcesses"
        "but no process serves these queues: ${toString unserved}"
        "add them to `services.mastodon.sidekiqProcesses`"
      )
      (workersNeed (local == { }) (lib.head (lib.attrNames local))
        "whose pods reach no Unix socket or loopback address of the main pod"
        "set ${optionNames (lib.attrNames local)} to a server on the network, and turn its `createLocally` off"
      )
      (workersNeed (mastodon.extraConfig.S3_ENABLED or null == "true") "extraConfig"
        "whose pods do not see the media in /var/lib"
        "set `services.mastodon.extraConfig.S3_ENABLED = \"true\"`, and the bucket"
      )
      (workersNeed (podFiles == [ ]) (lib.head podFiles)
        "whose pods would lack these files, or invent keys of their own: ${optionNames podFiles}"
        "set `fediversity.mastodon.secretsPath`, or name files of a shared `fediversity.openbaoAgent`"
      )
    ]
  );
}
