import ./family.nix "influxdb" (
  { cfg, dataServer, ... }: { influxdb = dataServer [ cfg.dataDir ]; }
)
