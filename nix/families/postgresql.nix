import ./family.nix "postgresql" (
  { cfg, dataServer, ... }: { postgresql = dataServer [ cfg.dataDir ]; }
)
