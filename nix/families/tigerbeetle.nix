import ./family.nix "tigerbeetle" ({ dataServer, ... }: { tigerbeetle = dataServer [ ]; })
