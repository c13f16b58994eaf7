import ./family.nix "elasticsearch" (
  { cfg, dataServer, ... }: { elasticsearch = dataServer [ cfg.dataDir ]; }
)
