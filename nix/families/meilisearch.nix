import ./family.nix "meilisearch" ({ dataServer, ... }: { meilisearch = dataServer [ ]; })
