import ./family.nix "freshrss" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  lib.mkIf (cfg.database.type == "sqlite" && cfg.pool != null) {
    "phpfpm-${cfg.pool}" = sqlite [ cfg.dataDir ];
  }
)
