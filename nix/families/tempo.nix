import ./family.nix "tempo" ({ dataServer, ... }: { tempo = dataServer [ ]; })
