import ./family.nix "garage" ({ dataServer, ... }: { garage = dataServer [ ]; })
