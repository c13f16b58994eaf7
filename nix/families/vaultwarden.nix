import ./family.nix "vaultwarden" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    vaultwarden = lib.mkIf (cfg.dbBackend == "sqlite") (sqlite [ ]);
  }
)
