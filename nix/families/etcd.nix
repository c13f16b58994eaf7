import ./family.nix "etcd" ({ cfg, dataServer, ... }: { etcd = dataServer [ cfg.dataDir ]; })
