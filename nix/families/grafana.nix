import ./family.nix "grafana" (
  { cfg, sqliteIfChosen, ... }: { grafana = sqliteIfChosen cfg.settings.database; }
)
