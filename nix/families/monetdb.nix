import ./family.nix "monetdb" ({ cfg, dataServer, ... }: { monetdb = dataServer [ cfg.dataDir ]; })
