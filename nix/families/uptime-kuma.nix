import ./family.nix "uptime-kuma" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    uptime-kuma = lib.mkIf (cfg.settings.UPTIME_KUMA_DB_TYPE or "sqlite" == "sqlite") (sqlite [ ]);
  }
)
