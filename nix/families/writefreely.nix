import ./family.nix "writefreely" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    writefreely = lib.mkIf (cfg.database.type == "sqlite3") (sqlite [ cfg.stateDir ]);
  }
)
