import ./family.nix "mimir" ({ dataServer, ... }: { mimir = dataServer [ ]; })
