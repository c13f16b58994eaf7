import ./family.nix "victoriametrics" ({ dataServer, ... }: { victoriametrics = dataServer [ ]; })
