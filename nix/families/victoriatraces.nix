import ./family.nix "victoriatraces" ({ dataServer, ... }: { victoriatraces = dataServer [ ]; })
