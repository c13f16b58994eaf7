import ./family.nix "mealie" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    mealie = lib.mkIf (cfg.settings.DB_ENGINE or "sqlite" == "sqlite" && cfg.credentialsFile == null) (
      sqlite [ ]
    );
  }
)
