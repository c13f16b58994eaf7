import ./family.nix "davis" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    phpfpm-davis = lib.mkIf (cfg.database.driver == "sqlite") (sqlite [ cfg.dataDir ]);
  }
)
