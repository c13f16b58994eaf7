# Where each exporter of `services.prometheus.exporters` answers, for its PodMonitor.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.networking) firewall;

  # Only those that a module names are read, since the option of a removed exporter throws.
  named = lib.concatMap (it: lib.optionals (lib.isAttrs it) (lib.attrNames it)) (
    options.services.prometheus.exporters.definitions or [ ]
  );
  enabled = lib.filterAttrs (_: it: it.enable or false) (
    lib.getAttrs (lib.intersectLists named (lib.attrNames config.services.prometheus.exporters)) config.services.prometheus.exporters
  );
  isLocal = it: builtins.match "localhost|127[.].*|[[]?::1]?" it.listenAddress != null;
  isClosed =
    it:
    k8s.runtime == "systemd"
    && firewall.enable
    && !(it.openFirewall || lib.elem it.port firewall.allowedTCPPorts);
  warn =
    isMeant: advice:
    map (name: "Prometheus cannot reach the exporter `${name}` in its pod. ${advice}") (
      lib.attrNames (lib.filterAttrs (_: isMeant) enabled)
    );
in
{
  config = lib.mkIf k8s.podMonitor.enable {
    fediversity.podRoles.facts = lib.mapAttrs' (
      name: it:
      lib.nameValuePair "prometheus-${name}-exporter" {
        metrics = {
          inherit (it) port;
          path = lib.defaultTo "/metrics" (it.telemetryPath or it.metricsPath or null);
        };
      }
    ) enabled;
    warnings =
      warn isLocal "Remove its `listenAddress`: a NetworkPolicy admits only `podMonitor.namespaces`."
      ++ warn isClosed "Set its `openFirewall`.";
  };
}
