import ./family.nix "firefly-iii" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    phpfpm-firefly-iii = lib.mkIf (cfg.settings.DB_CONNECTION == "sqlite") (sqlite [
      "${cfg.dataDir}/storage/database"
    ]);
  }
)
