import ./family.nix "vikunja" (
  { cfg, sqliteIfChosen, ... }: { vikunja = sqliteIfChosen cfg.database; }
)
