import ./family.nix "rabbitmq" (
  { cfg, dataServer, ... }: { rabbitmq = dataServer [ cfg.dataDir ]; }
)
