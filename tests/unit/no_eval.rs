//! `--no-eval` agrees with evaluation, or is undecided.

use std::fs;

use crate::support::common::{Run, assert_has, directory_with, pod_roles_in};
use crate::support::refused::{self, with_base};

fn check(module: &str, flags: &str) -> Run {
    let directory = directory_with(&[("node.nix", module)]);
    pod_roles_in(&directory, &format!("check node.nix --no-eval {flags}"))
}

#[test]
fn what_evaluation_refuses_does_not_pass() {
    for (name, case) in refused::table() {
        let report = check(&case.module(), "--format=json").json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let is_found =
            findings.any(|it| it["code"] == case.code && it["severity"] == case.without_nix);
        assert!(is_found, "{name}: {report:#}");
    }
}

#[test]
fn the_usual_ways_to_give_a_command_are_decided() {
    for unit in [
        r#"script = "${pkgs.hello}/bin/hello";"#,
        r#"serviceConfig.ExecStart = lib.getExe pkgs.hello;"#,
        r#"serviceConfig.ExecStart = "${pkgs.writeShellScript "a" "true"}";"#,
        r#"serviceConfig.ExecStart = lib.escapeShellArgs [ pkgs.x "--flag" ];"#,
        r#"serviceConfig = { Type = "oneshot"; ExecStop = "/bin/true"; };"#,
        r#"overrideStrategy = "asDropin";"#,
        r#"script = "true"; name = "worker.service"; bindsTo = [ "dbus.service" "a.mount" ];"#,
    ] {
        let module = with_base(&format!("systemd.services.worker = {{ {unit} }};"));
        check(&module, "--format=json").exits(0);
    }
}

#[test]
fn an_option_that_only_evaluation_reads_is_undecided() {
    for setting in [
        r#"fediversity.k8s.volumes.data.path = "/srv";"#,
        r#"fediversity.k8s.runtime = "native"; fediversity.k8s.served.ports.http.port = 80;"#,
        r#"fileSystems."/var/lib/a" = { device = "/srv"; options = [ "bind" ]; };"#,
    ] {
        let module = with_base(&format!(
            r#"systemd.services.worker.script = "true"; {setting}"#
        ));
        check(&module, "--format=json").exits(3);
    }
}

#[test]
fn the_name_in_the_domain_is_a_host_alias_of_the_main_pod() {
    let module =
        with_base(r#"systemd.services.worker.script = "true"; networking.domain = "example.org";"#);
    let directory = directory_with(&[("node.nix", &module)]);
    pod_roles_in(
        &directory,
        "generate node.nix --no-eval --tag t --output out",
    )
    .exits(0);
    let read = |name: &str| fs::read_to_string(directory.path().join("out/manifests").join(name));
    assert_has(&read("node.yaml").unwrap(), "shop.example.org");
    assert!(
        !read("role-worker.yaml")
            .unwrap()
            .contains("shop.example.org")
    );
}

#[test]
fn an_empty_host_name_gets_a_line_to_paste() {
    let module = |more: &str| {
        format!(r#"{{ lib, ... }}: {{ imports = [ {{ networking.hostName = ""; }} ]; {more} }}"#)
    };
    let report = check(&module(""), "--format=json").exits(1).json();
    let help = report["findings"][0]["help"].as_str().unwrap();
    check(&module(help.lines().last().unwrap()), "--format=json").exits(0);
}
