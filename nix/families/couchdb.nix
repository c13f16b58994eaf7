import ./family.nix "couchdb" (
  { cfg, dataServer, ... }: { couchdb = dataServer [ cfg.databaseDir ]; }
)
