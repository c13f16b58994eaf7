import ./family.nix "firebird" (
  { cfg, dataServer, ... }: { firebird = dataServer [ cfg.baseDir ]; }
)
