import ./family.nix "gitea" ({ cfg, sqliteIfChosen, ... }: { gitea = sqliteIfChosen cfg.database; })
