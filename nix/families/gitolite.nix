import ./family.nix "gitolite" ({ cfg, ... }: { gitolite-init.servesSsh = [ cfg.dataDir ]; })
