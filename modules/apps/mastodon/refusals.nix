# The configurations of Mastodon that cannot work with Sidekiq in pods of its own.
{ config, lib, ... }:
let
  cfg = config.fediversity.mastodon;
  inherit (config.services) mastodon;
  parts = import ./parts.nix { inherit config lib; };
  inherit (import ../addresses.nix { inherit lib; }) isLocal;

  requires = assertion: message: {
    inherit assertion;
    message = "The role `sidekiq` runs Mastodon's workers, ${message}";
  };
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
      {
        assertion = mastodon.enable;
        message = "`fediversity.mastodon.enable` needs `services.mastodon.enable`.";
      }
    ]
    ++ lib.optionals (mastodon.enable && parts.split) [
      (requires (parts.workers != { })
        "but each Sidekiq process serves the queue `scheduler`, which must run once. Add a process with other `jobClasses` to `services.mastodon.sidekiqProcesses`."
      )
      (requires (unserved == [ ])
        "but no process serves these queues: ${toString unserved}. Add them to `services.mastodon.sidekiqProcesses`."
      )
      (requires (local == { })
        "whose pods reach no Unix socket or loopback address of the main pod. Set ${optionNames (lib.attrNames local)} to a server on the network, and turn its `createLocally` off."
      )
      (requires (mastodon.extraConfig.S3_ENABLED or null == "true")
        "whose pods do not see the media in /var/lib. Set `services.mastodon.extraConfig.S3_ENABLED = \"true\"`, and the bucket."
      )
      (requires (podFiles == [ ])
        "whose pods would lack these files, or invent keys of their own: ${optionNames podFiles}. Set `fediversity.mastodon.secretsPath`, or name files of a shared `fediversity.openbaoAgent`."
      )
    ]
  );
}
