# Where Prometheus finds the metrics of the roles.
{ config, lib, ... }:
let
  inherit (config.fediversity) k8s podRoles;

  scrape =
    name: role:
    let
      job = "${config.networking.hostName}-${name}";
    in
    {
      job_name = job;
      metrics_path = role.metrics.path;
    }
    // (
      if podRoles.method == "k8s" then
        # An SRV record stands for one replica, in IPv4 and in IPv6.
        {
          dns_sd_configs = [
            {
              names = [ "_metrics._tcp.${job}-metrics.${k8s.namespace}.svc.${k8s.clusterDomain}" ];
              type = "SRV";
            }
          ];
        }
      else
        { static_configs = [ { targets = [ "localhost:${toString role.metrics.port}" ]; } ]; }
    );
in
{
  options.fediversity.k8s.scrapeConfigs = lib.mkOption {
    type = lib.types.listOf (lib.types.attrsOf lib.types.anything);
    readOnly = true;
    default = lib.mapAttrsToList scrape (
      lib.filterAttrs (_: role: role.metrics != null) podRoles.roles
    );
    defaultText = lib.literalMD "a job `<node>-<role>` for each role with `metrics`";
    description = "A value for `services.prometheus.scrapeConfigs` that scrapes each replica of each role. On one machine, it scrapes the loopback address.";
  };
}
