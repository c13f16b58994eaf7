import ./family.nix "loki" ({ cfg, dataServer, ... }: { loki = dataServer [ cfg.dataDir ]; })
