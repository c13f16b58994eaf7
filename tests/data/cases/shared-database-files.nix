# expect: shared-data-directory `prometheus` in the role `data` keeps a database on the volume `metrics`
# expect: shared-data-directory `mysql` in the role `data` keeps a database on the volume `srv`
{ pkgs, ... }:
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services = {
    prometheus.enable = true;
    mysql = {
      enable = true;
      package = pkgs.mariadb;
      dataDir = "/srv/mysql";
    };
  };
  fediversity.podRoles = {
    roles.data.replicas = 1;
    units.data = [
      "mysql"
      "prometheus"
    ];
  };
  fediversity.k8s.volumes =
    builtins.mapAttrs
      (_: path: {
        inherit path;
        pods = [
          "main"
          "data"
        ];
      })
      {
        metrics = "/var/lib/prometheus2";
        srv = "/srv";
      };
}
