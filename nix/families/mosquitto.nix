import ./family.nix "mosquitto" (
  { cfg, dataServer, ... }: { mosquitto = dataServer [ cfg.dataDir ]; }
)
