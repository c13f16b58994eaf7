# The networks that the machine reaches through a VPN, and those of NixOS's containers. No pod has them.
{ config, lib, ... }:
let
  inherit (config) networking services;
  ofWireguard = it: it.ips or it.address ++ lib.concatMap (peer: peer.allowedIPs) it.peers;
  interfaces = lib.concatMap lib.attrValues [
    networking.wireguard.interfaces
    networking.wg-quick.interfaces
  ];
  ofNetworkd = lib.concatMap (
    it: lib.concatMap (peer: lib.toList peer.AllowedIPs or [ ]) it.wireguardPeers
  ) (lib.attrValues config.systemd.network.netdevs);
in
{
  fediversity.podRoles.machineNetworks =
    lib.filter (it: !lib.hasSuffix "/0" it) (lib.concatMap ofWireguard interfaces ++ ofNetworkd)
    ++ lib.remove null (lib.catAttrs "localAddress" (lib.attrValues config.containers))
    ++ lib.optionals services.tailscale.enable [
      "100.64.0.0/10"
      "fd7a:115c:a1e0::/48"
      ".ts.net"
    ];
}
