import ./family.nix "grafana" (
  {
    cfg,
    lib,
    sqliteIfChosen,
    ...
  }:
  {
    grafana = lib.mkMerge [
      (sqliteIfChosen cfg.settings.database)
      {
        moreConfiguration.datasource = map (it: {
          inherit (it) url;
        }) cfg.provision.datasources.settings.datasources or [ ];
      }
    ];
  }
)
