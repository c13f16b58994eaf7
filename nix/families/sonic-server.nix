import ./family.nix "sonic-server" ({ dataServer, ... }: { sonic-server = dataServer [ ]; })
