import ./family.nix "chromadb" ({ cfg, dataServer, ... }: { chromadb = dataServer [ cfg.dbpath ]; })
