import ./family.nix "hedgedoc" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    hedgedoc = lib.mkIf (cfg.settings.db.dialect or null == "sqlite") (sqlite [ ]);
  }
)
