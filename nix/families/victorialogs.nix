import ./family.nix "victorialogs" ({ dataServer, ... }: { victorialogs = dataServer [ ]; })
