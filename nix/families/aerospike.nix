import ./family.nix "aerospike" (
  { cfg, dataServer, ... }: { aerospike = dataServer [ cfg.workDir ]; }
)
