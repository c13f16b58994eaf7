# Applications whose options choose SQLite, or that have no other database.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) forEnabled;

  # The type of database in `database.type`, and its file in `database.path`.
  byType = database: {
    when = lib.hasPrefix "sqlite" database.type;
    directories = lib.optional (lib.hasPrefix "/" database.path or "") (dirOf database.path);
  };

  # By the name of the module, a function of its options:
  # - `when`: whether it uses SQLite; always, by default.
  # - `units`: the daemons that open the database; the one with the module's name, by default.
  # - `directories`: where the database is, if not in their `StateDirectory=`.
  applications = {
    davis = cfg: {
      when = cfg.database.driver == "sqlite";
      units = [ "phpfpm-davis" ];
      directories = [ cfg.dataDir ];
    };
    firefly-iii = cfg: {
      when = cfg.settings.DB_CONNECTION == "sqlite";
      units = [ "phpfpm-firefly-iii" ];
      directories = [ "${cfg.dataDir}/storage/database" ];
    };
    forgejo = cfg: byType cfg.database;
    freshrss = cfg: {
      when = cfg.database.type == "sqlite" && cfg.pool != null;
      units = [ "phpfpm-${cfg.pool}" ];
      directories = [ cfg.dataDir ];
    };
    gitea = cfg: byType cfg.database;
    gotosocial = cfg: { when = cfg.settings.db-type or "sqlite" == "sqlite"; };
    grafana = cfg: byType cfg.settings.database;
    grocy = cfg: {
      units = [ "phpfpm-grocy" ];
      directories = [ cfg.dataDir ];
    };
    headscale = cfg: byType cfg.settings.database;
    healthchecks = cfg: {
      when = cfg.settings.DB == "sqlite";
      directories = [ cfg.dataDir ];
    };
    hedgedoc = cfg: { when = cfg.settings.db.dialect or null == "sqlite"; };
    jellyfin = cfg: { directories = [ cfg.dataDir ]; };
    kanboard = cfg: {
      when = cfg.settings.DB_DRIVER or "sqlite" == "sqlite";
      units = [ "phpfpm-kanboard" ];
      directories = [ cfg.dataDir ];
    };
    matrix-synapse = cfg: {
      when = cfg.settings.database.name == "sqlite3";
      directories = [ cfg.dataDir ];
    };
    mealie = cfg: {
      when = cfg.settings.DB_ENGINE or "sqlite" == "sqlite" && cfg.credentialsFile == null;
    };
    mediawiki = cfg: {
      when = cfg.database.type == "sqlite";
      units = [ "phpfpm-mediawiki" ];
      directories = [ cfg.database.path ];
    };
    navidrome = _: { };
    nextcloud = cfg: {
      when = cfg.config.dbtype == "sqlite";
      units = [ "phpfpm-nextcloud" ];
      directories = [ "${cfg.datadir}/data" ];
    };
    paperless = cfg: {
      when = !(cfg.settings ? PAPERLESS_DBHOST) && cfg.environmentFile == null;
      units = map (part: "paperless-${part}") [
        "consumer"
        "scheduler"
        "task-queue"
        "web"
      ];
      directories = [ cfg.dataDir ];
    };
    uptime-kuma = cfg: { when = cfg.settings.UPTIME_KUMA_DB_TYPE or "sqlite" == "sqlite"; };
    vaultwarden = cfg: { when = cfg.dbBackend == "sqlite"; };
    vikunja = cfg: byType cfg.database;
    writefreely = cfg: {
      when = cfg.database.type == "sqlite3";
      directories = [ cfg.stateDir ];
    };
  };

  forUnits =
    define:
    forEnabled applications (
      name: read:
      let
        it = read config.services.${name};
      in
      lib.mkIf it.when or true (lib.genAttrs it.units or [ name ] (_: define it))
    );
in
{
  fediversity.podRoles = {
    # The family of the application itself may have a reason too, and then that one is shown.
    facts = forUnits (_: {
      runsOnce = lib.mkOverride 1050 "it keeps its records in SQLite, whose locks do not hold between hosts";
    });
    ownData = forUnits (it: {
      directories = map toString it.directories or [ ];
    });
  };
}
