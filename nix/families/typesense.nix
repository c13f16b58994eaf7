import ./family.nix "typesense" ({ dataServer, ... }: { typesense = dataServer [ ]; })
