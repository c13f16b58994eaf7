//! What the modules do to the units and the derivations of a real NixOS node.

use std::process::Command;

use crate::support::common::{Run, assert_has, in_repo, nix_eval};
use serde_json::{Value, json};

/// Evaluates `expression` with `node METHOD MODULE`, which gives a configuration, in scope.
fn with_node(expression: &str) -> Value {
    let scope = "let node = method: module: (import ./nix/eval-node.nix { inherit method module; }).config; in";
    nix_eval(&format!("{scope} {expression}")).exits(0).json()
}

#[test]
#[ignore = "nixos tier"]
fn a_unit_is_gated_with_its_triggers_and_instances() {
    let gates = with_node(
        r#"let config = node "k8s" ./tests/data/nodes/gates.nix; in
           builtins.mapAttrs (_: unit: builtins.sort builtins.lessThan (builtins.concatLists (builtins.filter builtins.isList
             (builtins.split "ConditionEnvironment=([^\n]*)" (toString unit.text))))) config.systemd.units"#,
    );
    let gated = gates
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, gates)| **gates != json!([]));
    let (main, worker) = (["POD_ROLE=main"], ["POD_ROLE=worker"]);
    let expected = json!({
        "api.service": ["POD_ROLE=api"],
        "backup.service": main, "backup.timer": main,
        "disks.service": ["POD_ROLE=no_pod"], "disks.timer": ["POD_ROLE=no_pod"],
        "echo@.service": worker, "echo.socket": worker,
        "inbox.path": worker, "nightly.timer": worker, "control.socket": worker,
        "job@.service": main, "job@a.service": main,
        "logrotate.service": main, "logrotate.timer": main,
        "worker.service": ["OWN=1", "POD_ROLE=worker"],
    });
    assert_eq!(
        gated
            .map(|(name, gates)| (name, gates.clone()))
            .collect::<Value>(),
        expected
    );
}

#[test]
#[ignore = "nixos tier"]
fn with_no_role_only_the_units_of_the_machine_are_gated() {
    let gates = with_node(
        r#"let inherit ((node "k8s" {
             imports = [ ./tests/data/nodes/app.nix ];
             fediversity.podRoles = { mainUnits = [ "web" ]; machineUnits = [ "worker" ]; };
           }).systemd) services;
           in map (unit: unit.unitConfig.ConditionEnvironment or [ ]) [ services.web services.worker ]"#,
    );
    assert_eq!(gates, json!([[], ["POD_ROLE=no_pod"]]));
}

#[test]
#[ignore = "nixos tier"]
fn drop_ins_gate_what_the_options_cannot_reach() {
    let script = with_node(
        r#"(builtins.head (builtins.filter (package: package.name == "pod-role-gates")
             (node "k8s" ./tests/data/nodes/gates.nix).systemd.packages)).buildCommand"#,
    );
    let out = tempfile::tempdir().unwrap();
    Run::of(
        Command::new("bash")
            .env("out", out.path())
            .args(["-ec", script.as_str().unwrap()]),
    )
    .exits(0);
    let gate = |unit: &str| {
        std::fs::read_to_string(
            out.path()
                .join(format!("lib/systemd/system/{unit}.d/pod-role.conf")),
        )
        .ok()
    };
    for unit in ["plain.service", "forced.service", "backup.socket"] {
        assert_eq!(
            gate(unit).as_deref(),
            Some("[Unit]\nConditionEnvironment=POD_ROLE=main\n"),
            "{unit}"
        );
    }
    assert_eq!(gate("setup.service"), None);
}

#[test]
#[ignore = "nixos tier"]
fn the_platform_list_covers_common_base_options() {
    let failed = with_node(
        r#"map (base: builtins.catAttrs "podRoles" (node "k8s" { imports = [ ./examples/web-worker/node.nix base ]; }).assertions) [
             { }
             { networking.useNetworkd = true; services.resolved.enable = true; networking.nftables.enable = true; }
             { services.userborn.enable = true; security.polkit.enable = true; services.dbus.implementation = "dbus"; }
             { swapDevices = [ { device = "/swapfile"; size = 1024; } ]; zramSwap.enable = true; }
           ]"#,
    );
    assert_eq!(failed, json!([[], [], [], []]));
}

#[test]
#[ignore = "nixos tier"]
fn where_a_unit_is_defined_decides_whether_it_needs_a_list() {
    let unlisted = with_node(
        r#"map (finding: finding.subject)
             (builtins.catAttrs "podRoles" (node "k8s" ./tests/data/nodes/origins.nix).assertions)"#,
    );
    let expected = [
        "audit",
        "firewalld",
        "greeter",
        "hello-helper",
        "listener",
        "logrotate",
        "nat",
        "network-link-mine",
        "sweep",
        "systemd-nspawn@db",
        "systemd-nspawn@web",
    ];
    assert_eq!(unlisted, json!(expected));
}

#[test]
#[ignore = "nixos tier"]
fn on_a_machine_the_roles_change_nothing() {
    let paths = with_node(
        r#"let
             base = { imports = [ ./tests/data/nodes/app.nix ]; boot.isContainer = true; };
             stock = import <nixpkgs/nixos> { configuration = base; };
             split = node "machine" {
               imports = [ base (import ./nix/policy.nix [ { roles.worker.replicas = 2; } ]) ];
               fediversity.podRoles = { units.worker = [ "worker" ]; mainUnits = [ "web" ]; };
             };
           in [ stock.system.drvPath split.system.build.toplevel.drvPath ]"#,
    );
    assert_eq!(paths[0], paths[1]);
}

#[test]
#[ignore = "nixos tier"]
fn with_no_request_the_image_does_not_change() {
    let paths = with_node(
        r#"map (podRoles:
             (node "k8s" { imports = [ ./tests/data/nodes/app.nix ]; fediversity = { inherit podRoles; }; })
               .system.build.podRoles.images.main.drvPath) [
             { }
             { mainUnits = [ "web" ]; sharedUnits = [ "worker" ]; }
             { roles.worker = { }; units.worker = [ "worker" ]; mainUnits = [ "web" ]; }
           ]"#,
    );
    assert_eq!(paths[0], paths[1]);
    assert_ne!(paths[0], paths[2]);
}

#[test]
#[ignore = "nixos tier"]
fn a_wrong_name_stops_the_toplevel_of_a_machine() {
    let run = nix_eval(
        r#"(import ./nix/eval-node.nix {
             method = "machine";
             module = { imports = [ ./tests/data/nodes/app.nix ]; boot.isContainer = true; fediversity.podRoles.mainUnits = [ "wbe" ]; };
           }).config.system.build.toplevel.drvPath"#,
    );
    assert_has(
        &run.exits(1).stderr,
        "pod-roles [unknown-unit]: The node has no unit `wbe`",
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_reference_of_the_options_is_current() {
    let fresh = nix_eval("import ./checks/options-reference.nix")
        .exits(0)
        .json();
    let committed = std::fs::read_to_string(in_repo("docs/options.md")).unwrap();
    assert!(
        fresh == committed,
        "run the command at the top of checks/options-reference.nix"
    );
}
