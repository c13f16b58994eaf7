# Synapse scales by more workers with names of their own, and never by copies of one process.
import ./family.nix "matrix-synapse" (
  {
    cfg,
    lib,
    sqlite,
    once,
    ...
  }:
  let
    worker =
      name: settings:
      lib.nameValuePair "matrix-synapse-worker-${name}" (
        once "Synapse assigns work to it by its `worker_name`, which each copy would have too"
        // {
          ports = lib.remove null (lib.catAttrs "port" settings.worker_listeners);
        }
      );
  in
  [
    (lib.mapAttrs' worker cfg.workers)
    {
      matrix-synapse = once "it is Synapse's main process, which writes the streams that its workers follow";
    }
    { matrix-synapse = lib.mkIf (cfg.settings.database.name == "sqlite3") (sqlite [ cfg.dataDir ]); }
  ]
)
