import ./family.nix "prometheus" ({ dataServer, ... }: { prometheus = dataServer [ ]; })
