import ./family.nix "headscale" (
  { cfg, sqliteIfChosen, ... }: { headscale = sqliteIfChosen cfg.settings.database; }
)
