//! The commands on module files that real Nix evaluates against real NixOS.

use std::fs;
use std::process::Command;

use crate::support::common::{
    ROOT, Run, assert_has, command, directory_with, example, nix_eval, pod_roles, pod_roles_in,
};
use serde_json::{Value, json};

fn check(node: &str) -> Run {
    pod_roles_in(
        &directory_with(&[("node.nix", node)]),
        "check node.nix --format json",
    )
}

#[test]
#[ignore = "nixos tier"]
fn mastodon_passes_and_its_images_instantiate() {
    let run = pod_roles(["build", "--dry-run", "examples/mastodon/node.nix"]).exits(0);
    assert_eq!(run.stderr, "");
    let images = nix_eval(
        "builtins.mapAttrs (_: image: image.drvPath)
           (import ./nix/eval-node.nix { module = ./examples/mastodon/node.nix; }).config.system.build.podRoles.images",
    );
    // The roles share the node's image, and the embedded modules give what the repository's give.
    let path = run.stdout.trim_end();
    assert_eq!(
        images.exits(0).json(),
        json!({ "main": path, "sidekiq": path })
    );
    assert!(fs::exists(path).unwrap());
}

#[test]
#[ignore = "nixos tier"]
fn a_misspelt_doubled_or_omitted_unit_stops_the_tool_and_stock_nix() {
    for (to, code, subject, file) in [
        (
            r#""mastodon-wbe""#,
            "unknown-unit",
            "mastodon-wbe",
            "node.nix",
        ),
        (
            r#""mastodon-web" "mastodon-sidekiq-all""#,
            "unit-in-two-lists",
            "mastodon-sidekiq-all",
            "node.nix",
        ),
        (
            "",
            "unclassified-unit",
            "mastodon-web",
            "web-apps/mastodon.nix",
        ),
    ] {
        let directory = directory_with(&[(
            "node.nix",
            &example("mastodon").replace(r#""mastodon-web""#, to),
        )]);
        let report = pod_roles_in(&directory, "check node.nix --format json")
            .exits(1)
            .json();
        let first = &report["findings"][0];
        assert_eq!(
            (&first["code"], &first["subject"]),
            (&json!(code), &json!(subject))
        );
        assert!(
            first["file"].as_str().unwrap().ends_with(file) && first["line"].is_u64(),
            "{first}"
        );

        let configuration = format!(
            "{{ imports = [ ./node.nix (/. + {}) ]; }}",
            json!(format!("{ROOT}/modules/k8s-pod.nix"))
        );
        let mut stock = Command::new("nix-instantiate");
        stock.current_dir(&directory).args([
            "<nixpkgs/nixos>",
            "-A",
            "system",
            "--arg",
            "configuration",
            &configuration,
        ]);
        let stock = Run::of(stock.arg("--no-allow-import-from-derivation")).exits(1);
        assert_has(&stock.stderr, &format!("pod-roles [{code}]"));
        assert_has(&stock.stderr, &format!("`{subject}`"));
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_manifests_name_the_image_that_images_nix_builds() {
    let directory = directory_with(&[("nodes/node.nix", &example("web-worker"))]);
    pod_roles_in(&directory, "generate nodes/node.nix --output out").exits(0);
    let tag = || {
        let flags = ["--eval", "--json", "out/images.nix", "-A", "worker.tag"];
        Run::of(
            Command::new("nix-instantiate")
                .current_dir(&directory)
                .args(flags),
        )
    };
    let hash = tag().exits(0).json().as_str().unwrap().to_owned();
    let plan: Value =
        serde_json::from_slice(&fs::read(directory.path().join("out/plan.json")).unwrap()).unwrap();
    assert_eq!(
        plan["roles"]["worker"]["image"],
        format!("localhost/shop:{hash}")
    );

    // With no Nix, the same node gives the same manifests.
    pod_roles_in(
        &directory,
        &format!("generate nodes/node.nix --no-eval --tag {hash} --output literal"),
    )
    .exits(0);
    for file in [
        "plan.json",
        "manifests/node.yaml",
        "manifests/role-worker.yaml",
    ] {
        let read =
            |output: &str| fs::read_to_string(directory.path().join(output).join(file)).unwrap();
        assert_eq!(read("literal"), read("out"));
    }

    fs::write(
        directory.path().join("nodes/node.nix"),
        example("web-worker").replace("sleep 10", "sleep 9"),
    )
    .unwrap();
    assert_has(&tag().exits(1).stderr, "Run `pod-roles generate` again");
}

#[test]
#[ignore = "nixos tier"]
fn a_list_that_reads_the_units_is_named_where_nix_sees_recursion() {
    let report = check(
        r#"{ config, lib, ... }:
           let inherit (config.systemd) services; in {
             systemd.services.worker.script = "true";
             fediversity.podRoles = {
               roles.worker = { };
               units.worker = lib.filter (name: services.${name}.unitConfig ? Tag) [ "worker" ];
             };
           }"#,
    );
    let finding = &report.exits(1).json()["findings"][0];
    assert_eq!(finding["code"], "list-reads-units");
    assert_eq!(finding["subject"], "fediversity.podRoles.units.worker");
}

#[test]
#[ignore = "nixos tier"]
fn other_assertions_are_findings() {
    let report =
        check(r#"{ assertions = [ { assertion = false; message = "Set a domain."; } ]; }"#)
            .exits(1)
            .json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1);
    assert_eq!(
        (&findings[0]["code"], &findings[0]["message"]),
        (&json!("nixos-assertion"), &json!("Set a domain."))
    );
}

#[test]
#[ignore = "nixos tier"]
fn a_failing_evaluation_names_its_cause_and_its_place() {
    for (node, cause, place) in [
        (
            "{\n  networking.hostName = throw \"no name yet\";\n}",
            "no name yet",
            "node.nix:2:",
        ),
        (
            "{ pkgs, ... }: {\n  networking.hostName = pkgs.nosuch;\n}",
            "attribute 'nosuch' missing",
            "node.nix:2:",
        ),
        (
            "{ fediversity.podRoles.mainUnit = [ ]; }",
            "`fediversity.podRoles.mainUnit' does not exist",
            "node.nix",
        ),
        (
            "{ fediversity.podRoles.roles.a.replicas = \"2\"; }",
            "is not of type",
            "node.nix",
        ),
    ] {
        let message = check(node).exits(2).stderr;
        assert_has(&message, cause);
        assert_has(&message, place);
        assert!(message.lines().count() <= 14, "{message}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn with_no_nixpkgs_one_line_says_so() {
    let home = tempfile::tempdir().unwrap();
    let mut check = command();
    check.env("NIX_PATH", "").env("HOME", home.path());
    let run = Run::of(check.args(["check", "examples/mastodon/node.nix"])).exits(3);
    assert_eq!(
        run.stderr,
        "note: `<nixpkgs>` is not in Nix's search path, so the node is read as with `--no-eval`\n"
    );
}

#[test]
#[ignore = "nixos tier"]
fn each_enabled_exporter_gets_a_pod_monitor() {
    let node = r#"{
      networking.hostName = "shop";
      system.stateVersion = "26.05";
      services.prometheus.exporters = {
        postgres = { enable = true; telemetryPath = "/pg"; };
        redis = { enable = true; listenAddress = "127.0.0.1"; };
        nginx.enable = false;
      };
      fediversity.k8s = { runtime = "native"; podMonitor.enable = true; };
    }"#;
    let directory = directory_with(&[("node.nix", node)]);
    let run = pod_roles_in(&directory, "generate node.nix --output out").exits(0);
    assert_has(&run.stderr, "cannot reach the exporter `redis`");
    let text = std::fs::read_to_string(directory.path().join("out/manifests/node.yaml")).unwrap();
    assert_eq!(text.matches("kind: PodMonitor").count(), 2);
    assert_has(&text, "- path: /pg\n      portNumber: 9187");
}
