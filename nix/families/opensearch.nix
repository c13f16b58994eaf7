import ./family.nix "opensearch" (
  { cfg, dataServer, ... }: { opensearch = dataServer [ cfg.dataDir ]; }
)
