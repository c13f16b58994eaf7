import ./family.nix "gotosocial" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    gotosocial = lib.mkIf (cfg.settings.db-type or "sqlite" == "sqlite") (sqlite [ ]);
  }
)
