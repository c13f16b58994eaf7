import ./family.nix "kanboard" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    phpfpm-kanboard = lib.mkIf (cfg.settings.DB_DRIVER or "sqlite" == "sqlite") (sqlite [
      cfg.dataDir
    ]);
  }
)
