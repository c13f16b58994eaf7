import ./family.nix "qdrant" ({ dataServer, ... }: { qdrant = dataServer [ ]; })
