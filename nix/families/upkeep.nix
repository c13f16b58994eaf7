# The modules whose whole job is the machine, although nothing in their units' definitions shows that.
{ config, lib, ... }:
let
  reasons = {
    "it blocks addresses in the machine's firewall" = [
      "crowdsec-firewall-bouncer"
      "crowdsec-firewall-bouncer-register"
      "fail2ban"
      "sshguard"
    ];
    "it updates the machine" = [
      "cachix-agent"
      "comin"
    ];
    "it serves or fills the machine's Nix store" = [
      "harmonia"
      "nix-serve"
    ];
    "it watches the machine" = [
      "earlyoom"
      "vnstat"
    ]
    ++ map (it: "prometheus-${it}-exporter") [
      "ebpf"
      "fail2ban"
      "ipmi"
      "rasdaemon"
      "smartctl"
      "systemd"
      "wireguard"
      "zfs"
    ];
    "it takes snapshots of the machine's file systems" = [
      "sanoid"
      "snapper-cleanup"
      "snapper-timeline"
      "snapperd"
      "zrepl"
    ]
    ++ map (it: "btrbk-${it}") (lib.attrNames config.services.btrbk.instances or { });
    "it collects the machine's log, and in a pod the cluster does that" = [ "syslog" ];
    "it sets up the home of a person" = map (
      it: "home-manager-${lib.replaceStrings [ "-" ] [ "\\x2d" ] it}"
    ) (lib.attrNames config.home-manager.users or { });
  };
  facts = lib.concatMapAttrs (
    reason: units:
    lib.genAttrs (lib.filter (it: config.systemd.services ? ${it}) units) (_: {
      forMachine = reason;
    })
  ) reasons;
in
{
  fediversity.podRoles.facts = lib.mkIf (facts != { }) facts;
}
