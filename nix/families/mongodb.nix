import ./family.nix "mongodb" ({ cfg, dataServer, ... }: { mongodb = dataServer [ cfg.dbpath ]; })
