import ./family.nix "manticore" ({ dataServer, ... }: { manticore = dataServer [ ]; })
