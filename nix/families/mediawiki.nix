import ./family.nix "mediawiki" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    phpfpm-mediawiki = lib.mkIf (cfg.database.type == "sqlite") (sqlite [ cfg.database.path ]);
  }
)
