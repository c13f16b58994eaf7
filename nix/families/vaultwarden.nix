import ./family.nix "vaultwarden" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    vaultwarden = lib.mkMerge [
      (lib.mkIf (cfg.dbBackend == "sqlite") (sqlite [ ]))
      { ports = [ (lib.toInt (toString cfg.config.ROCKET_PORT or cfg.config.rocketPort or 8000)) ]; }
    ];
  }
)
