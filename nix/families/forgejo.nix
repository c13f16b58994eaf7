import ./family.nix "forgejo" (
  { cfg, sqliteIfChosen, ... }: { forgejo = sqliteIfChosen cfg.database; }
)
