import ./family.nix "healthchecks" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    healthchecks = lib.mkIf (cfg.settings.DB == "sqlite") (sqlite [ cfg.dataDir ]);
  }
)
