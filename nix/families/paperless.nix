import ./family.nix "paperless" (
  {
    cfg,
    lib,
    scales,
    sqlite,
    once,
    ...
  }:
  let
    usesSqlite = !(cfg.settings ? PAPERLESS_DBHOST) && cfg.environmentFile == null;
    units = map (part: "paperless-${part}") [
      "consumer"
      "scheduler"
      "task-queue"
      "web"
    ];
  in
  [
    {
      paperless-consumer = once "each copy would import each new document";
      paperless-scheduler = once "it schedules jobs with Celery beat";
      paperless-task-queue = scales;
    }
    (lib.mkIf usesSqlite (lib.genAttrs units (_: sqlite [ cfg.dataDir ])))
  ]
)
