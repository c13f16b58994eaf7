import ./family.nix "surrealdb" ({ dataServer, ... }: { surrealdb = dataServer [ ]; })
