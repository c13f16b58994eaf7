//! What `k8s-pod.nix` makes of a node, so that it boots in a pod.

use crate::support::common;
use serde_json::{Value, json};

/// Evaluates `expression`, in which `config` is the configuration of the example with `module`.
fn evaluate(module: &str, expression: &str) -> Value {
    common::nix_eval(&format!(
        "let
           lib = import <nixpkgs/lib>;
           inherit (import ./nix/eval-node.nix {{
             module.imports = [ ./examples/web-worker/node.nix ({module}) ];
           }}) config;
           failures = map (a: a.message) (lib.filter (a: !a.assertion) config.assertions);
         in {expression}"
    ))
    .exits(0)
    .json()
}

#[test]
#[ignore = "nixos tier"]
fn each_pod_is_probed_for_its_own_units_and_ports() {
    let module = r#"{ fediversity.podRoles = {
        roles.worker.ports.http.port = 8080;
        sharedUnits = [ "firewall" ];
        readinessExempt = [ "stock" ];
    }; }"#;
    let documents = r#"map (entry: builtins.fromJSON (builtins.unsafeDiscardStringContext entry.text))
        (lib.filter (entry: entry ? text) config.system.build.podRoles.images.main.settings.contents)"#;
    let documents = evaluate(module, documents);
    let probed = documents.as_array().unwrap().iter().map(|document| {
        assert_eq!(document["exempt"], json!(["stock"]));
        let units = &document["kind"]["systemd"]["units"];
        let probed = json!({ "units": units, "ports": document["ports"] });
        (document["pod"].as_str().unwrap(), probed)
    });
    let http = json!({ "port": 8080, "protocol": "TCP" });
    let pods = json!({
        "main": { "units": ["web", "stock", "firewall"], "ports": [] },
        "worker": { "units": ["worker", "firewall"], "ports": [http] },
    });
    assert_eq!(probed.collect::<Value>(), pods);
}

#[test]
#[ignore = "nixos tier"]
fn the_main_pod_of_a_node_with_no_role_is_probed_for_its_unlisted_units() {
    let module = "{ fediversity.podRoles = {
        roles = lib.mkForce { }; units = lib.mkForce { }; mainUnits = lib.mkForce [ ];
    }; }";
    assert_eq!(
        evaluate(module, "config.system.build.podRoles.pods.main.units"),
        json!(["stock", "web", "worker"])
    );
}

#[test]
#[ignore = "nixos tier"]
fn a_machines_configuration_leaves_the_pods_network_and_users_alone() {
    let module = r#"{
        networking.useDHCP = true;
        networking.useNetworkd = true;
        networking.interfaces.eth0.ipv4.addresses = [ { address = "192.0.2.5"; prefixLength = 24; } ];
        networking.defaultGateway = { address = "192.0.2.1"; interface = "eth0"; };
        nix.gc.automatic = true;
        services.resolved.enable = true;
        services.userborn.enable = true;
        system.activationScripts.zzz = "echo late";
    }"#;
    let facts = r#####"{
        inherit failures;
        networks = lib.mapAttrs (_: n: n.linkConfig) config.systemd.network.networks;
        files = lib.filter (f: config.environment.etc.${f}.enable) [ "hostname" "hosts" "resolv.conf" ];
        passwd = config.environment.etc.passwd.source;
        lastSnippet = lib.last (lib.filter (lib.hasPrefix "####")
          (lib.splitString "\n" config.system.activationScripts.script));
    }"#####;
    let expected = json!({
        "failures": [],
        "networks": { "00-pod": { "Unmanaged": true } },
        "files": [],
        "passwd": "/var/lib/nixos/passwd",
        "lastSnippet": "#### Activation script snippet podActivated:",
    });
    assert_eq!(evaluate(module, facts), expected);
}

#[test]
#[ignore = "nixos tier"]
fn what_cannot_work_in_a_pod_is_named() {
    let module = r#"{
        systemd.sysusers.enable = true;
        system.etc.overlay.enable = true;
        networking.extraHosts = "192.0.2.7 db";
    }"#;
    let messages = evaluate(module, "failures ++ config.warnings").to_string();
    for cause in [
        "would lose their files in /var/lib",
        "would hide the pod's /etc/resolv.conf",
        "networking.extraHosts has no effect",
    ] {
        common::assert_has(&messages, cause);
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_volume_takes_the_place_of_a_bind_from_another_disk() {
    let module = r#"{
        fileSystems."/var/lib/db" = { device = "/data/db"; fsType = "none"; options = [ "bind" ]; };
        systemd.mounts = [
          { what = "/data/a"; where = "/var/lib/a"; options = "ro,rbind"; }
          { what = "/var/lib/web"; where = "/var/lib/kept"; options = "bind"; }
        ];
    }"#;
    let facts = r#"[ failures config.environment.etc.fstab.text
        (lib.filter (lib.hasPrefix "var-lib") config.systemd.suppressedSystemUnits) ]"#;
    assert_eq!(
        evaluate(module, facts),
        serde_json::json!([[], "", ["var-lib-a.mount"]])
    );
}

#[test]
#[ignore = "nixos tier"]
fn only_mounts_that_a_pod_can_make_reach_its_fstab() {
    let module = r#"{
        networking.hostId = "0123abcd";
        fediversity.k8s.volumes.data.path = "/srv";
        fileSystems = {
          "/" = { device = "none"; fsType = "tmpfs"; };
          "/boot" = { device = "/dev/sda1"; fsType = "vfat"; };
          "/tank/media" = { device = "tank/media"; fsType = "zfs"; };
          "/mnt/nas" = { device = "nas:/export"; fsType = "nfs"; };
          "/nix" = { device = "/persist/nix"; fsType = "none"; options = [ "bind" ]; };
          "/var/cache/app" = { device = "none"; fsType = "tmpfs"; options = [ "size=1G" ]; };
          "/var/lib/my app" = { device = "/srv/app"; fsType = "none"; options = [ "bind" ]; };
        };
    }"#;
    let facts = r#"{
        inherit failures;
        fstab = config.environment.etc.fstab.text;
        units = lib.filter (lib.hasPrefix "zfs") (lib.attrNames config.systemd.services);
    }"#;
    let fstab =
        "none /var/cache/app tmpfs size=1G 0 0\n/srv/app /var/lib/my\\040app none bind 0 0\n";
    let expected = json!({ "failures": [], "fstab": fstab, "units": [] });
    assert_eq!(evaluate(module, facts), expected);
}
