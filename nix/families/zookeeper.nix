import ./family.nix "zookeeper" (
  { cfg, dataServer, ... }: { zookeeper = dataServer [ cfg.dataDir ]; }
)
