import ./family.nix "grocy" ({ cfg, sqlite, ... }: { phpfpm-grocy = sqlite [ cfg.dataDir ]; })
