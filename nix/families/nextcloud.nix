import ./family.nix "nextcloud" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    phpfpm-nextcloud = lib.mkIf (cfg.config.dbtype == "sqlite") (sqlite [ "${cfg.datadir}/data" ]);
  }
)
