import ./family.nix "cassandra" (
  { cfg, dataServer, ... }: { cassandra = dataServer [ cfg.homeDir ]; }
)
