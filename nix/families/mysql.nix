import ./family.nix "mysql" ({ cfg, dataServer, ... }: { mysql = dataServer [ cfg.dataDir ]; })
