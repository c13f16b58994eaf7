# dnsmasq. On a machine, resolvconf writes two files that tell it which servers to ask.
{ config, lib, ... }:
let
  inherit (config.services) dnsmasq;
in
{
  config = lib.mkIf dnsmasq.enable {
    fediversity.podRoles.facts.dnsmasq.runsWithoutBus = true;
    systemd.tmpfiles.rules =
      lib.mkIf (config.fediversity.podRoles.method == "k8s" && dnsmasq.resolveLocalQueries)
        [
          "f /etc/dnsmasq-conf.conf"
          "C /etc/dnsmasq-resolv.conf - - - - /etc/resolv.conf"
        ];
  };
}
