import ./family.nix "dragonflydb" ({ dataServer, ... }: { dragonflydb = dataServer [ ]; })
