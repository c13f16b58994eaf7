import ./family.nix "cockroachdb" ({ dataServer, ... }: { cockroachdb = dataServer [ ]; })
