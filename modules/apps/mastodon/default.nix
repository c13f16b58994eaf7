# Splits `services.mastodon`: the role `sidekiq` gets each Sidekiq process but the scheduler's.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) podRoles;
  cfg = config.fediversity.mastodon;
  inherit (config.services) mastodon;
  parts = import ./parts.nix { inherit config lib; };

  worker = {
    requires = [ "mastodon-await-schema.service" ];
    after = [ "mastodon-await-schema.service" ];
    # The media is on S3. Without a state directory a write to /var/lib fails, where it would
    # otherwise be lost with the pod.
    serviceConfig.StateDirectory = lib.mkForce [ ];
    environment.PAPERCLIP_ROOT_PATH = lib.mkForce null;
  };

  # The migrations run in the main pod, so systemd cannot order the workers after them. Asking
  # Rails would make its tables in an empty database, which the main pod would then not seed.
  awaitSchema = {
    description = "Wait for the migrations of Mastodon";
    after = [ "network.target" ];
    path = [ pkgs.postgresql ];
    environment = {
      MIGRATIONS = "${mastodon.package}/db/migrate";
      PGHOST = mastodon.database.host;
      PGPORT = lib.mapNullable toString mastodon.database.port;
      PGDATABASE = mastodon.database.name;
      PGUSER = mastodon.database.user;
      PGCONNECT_TIMEOUT = "10";
      PASSWORD_FILE = lib.defaultTo "/dev/null" mastodon.database.passwordFile;
    };
    script = builtins.readFile ./await-schema.sh;
    serviceConfig = {
      Type = "oneshot";
      RemainAfterExit = true;
      DynamicUser = true;
    };
  };
in
{
  key = "pod-roles/apps/mastodon";
  imports = [
    ../openbao-agent
    ./refusals.nix
    ./secrets.nix
  ];

  options.fediversity.mastodon = {
    enable = lib.mkEnableOption "the unit lists of `services.mastodon`, for the role `sidekiq`";
    secretsPath = lib.mkOption {
      type = lib.types.nullOr lib.types.nonEmptyStr;
      default = null;
      example = "kv/data/mastodon";
      description = "The KV v2 entry with Mastodon's keys and passwords, from which each pod gets the same ones.";
    };
  };

  config = lib.mkIf (cfg.enable && mastodon.enable) {
    fediversity.podRoles = {
      units = lib.mkIf (podRoles.roles ? sidekiq) {
        sidekiq = parts.workerUnits ++ lib.optional parts.split "mastodon-await-schema";
      };
      mainUnits =
        parts.mainDaemons
        ++ lib.optionals (!podRoles.roles ? sidekiq) parts.workerUnits
        ++ lib.optional mastodon.automaticMigrations "mastodon-init-db"
        ++ lib.optional mastodon.mediaAutoRemove.enable "mastodon-media-auto-remove"
        # It reaches the streaming processes at Unix sockets.
        ++ lib.optional mastodon.configureNginx "nginx";
      # It writes the environment file that each other unit reads.
      sharedUnits = [ "mastodon-init-dirs" ];
      acknowledged = lib.optionals parts.split (
        map (unit: {
          code = "state-in-role";
          inherit unit;
          about = "/var/lib/mastodon";
          reason = "It cannot write there. It reads `.secrets_env`, which each pod makes from the same secrets.";
        }) parts.workerUnits
      );
    };

    systemd.services = lib.mkIf parts.split (
      lib.genAttrs parts.workerUnits (_: worker) // { mastodon-await-schema = awaitSchema; }
    );
  };
}
