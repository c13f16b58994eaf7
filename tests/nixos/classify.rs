//! `pod-roles classify`, on evaluated nodes.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::common::{Run, assert_has, command, directory_with, in_repo, nix_eval};
use tempfile::TempDir;

fn copy_of(name: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    let node = in_repo(&format!("tests/data/classify/{name}.nix"));
    fs::copy(node, directory.path().join("node.nix")).unwrap();
    directory
}

fn run(directory: &Path, args: &[&str]) -> Run {
    Run::of(command().current_dir(directory).args(args))
}

#[track_caller]
fn assert_proposes(run: &Run, expected: &[(&str, &str)]) {
    for (unit, list) in expected {
        let is_row = |row: &str| row.split_whitespace().take(2).eq([*unit, *list]);
        assert!(run.stdout.lines().any(is_row), "{unit}: {}", run.stdout);
    }
}

/// `classify` sets only lists, so the bridges and volumes that a role needs are still missing.
#[track_caller]
fn assert_lists_are_sound(directory: &Path, args: &[&str]) {
    let report = run(directory, &[&["check", "--format=json"], args].concat()).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let left = [
        "shared-local-path",
        "loopback-across-pods",
        "state-in-role",
        "missing-file",
    ];
    for error in findings.filter(|it| it["severity"] == "error") {
        assert!(left.iter().any(|code| error["code"] == *code), "{error}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn applications_with_no_lists_get_sound_ones() {
    let directory = copy_of("applications");
    let written = run(directory.path(), &["classify", "--write", "node.nix"]).exits(1);
    let expected = [
        ("immich-machine-learning", "units.machine-learning"),
        ("paperless-consumer", "units.consumer"),
        ("pretalx-worker", "units.worker"),
        ("weblate-celery", "units.celery"),
        ("zammad-worker", "mainUnits"),
        ("nginx", "mainUnits"),
        ("postgresql", "mainUnits"),
        ("redis-paperless", "mainUnits"),
    ];
    assert_proposes(&written, &expected);
    assert_lists_are_sound(directory.path(), &["node.nix"]);
}

#[test]
#[ignore = "nixos tier"]
fn bound_units_stay_together_and_a_computed_list_is_printed() {
    let directory = copy_of("bonds");
    let written = run(directory.path(), &["classify", "--write", "node.nix"]).exits(1);
    let expected = [
        ("tunnel", "units.worker"),
        ("watcher", "units.worker"),
        ("cache", "sharedUnits"),
        ("settings", "sharedUnits"),
        ("worker-report", "mainUnits"),
    ];
    assert_proposes(&written, &expected);

    let line = written.stdout.lines().last().unwrap();
    let whole = format!("{{ imports = [ ./node.nix ]; {line} }}");
    fs::write(directory.path().join("whole.nix"), whole).unwrap();
    run(directory.path(), &["check", "whole.nix"]).exits(0);
}

/// A flake with an input and no lock file. The hosts `photos` and `other` share `common.nix`.
fn flake() -> TempDir {
    let directory = copy_of("photos");
    let project = in_repo("modules/k8s-pod.nix");
    let nixpkgs = nix_eval("toString <nixpkgs>").exits(0).json();
    let flake = format!(
        r#"{{
          inputs.data = {{ url = "path:{}"; flake = false; }};
          outputs = _: let
            host = module: import (/. + {nixpkgs} + "/nixos/lib/eval-config.nix") {{
              modules = [ module ./common.nix (/. + {project:?}) ];
            }};
          in {{
            nixosConfigurations = {{ photos = host ./node.nix; alias = host ./node.nix; other = host {{ }}; }};
          }};
        }}"#,
        in_repo("templates").display(),
    );
    fs::write(directory.path().join("flake.nix"), flake).unwrap();
    fs::write(directory.path().join("common.nix"), COMMON).unwrap();
    directory
}

const COMMON: &str = "{ fediversity.podRoles.mainUnits = [ ]; }";

#[test]
#[ignore = "nixos tier"]
fn only_the_hosts_own_module_is_edited_in_a_flake_with_no_lock_file() {
    let directory = flake();
    let here = directory.path();
    let read = |name| fs::read_to_string(here.join(name)).unwrap();
    let before = read("flake.nix");
    run(here, &["classify", "--write", ".#photos", "--", "--impure"]).exits(1);
    assert_lists_are_sound(here, &[".#photos", "--", "--impure"]);
    assert_eq!((read("flake.nix"), &*read("common.nix")), (before, COMMON));
}

/// Determinate Nix is not at hand. This `nix` does what its lazy trees do to the answers: the
/// metadata has no path, and evaluation names a directory that is not on the disk.
#[test]
#[ignore = "nixos tier"]
fn a_finding_keeps_its_line_when_the_flake_is_not_in_the_store() {
    let directory = flake();
    let lazy = r#"#!/usr/bin/env bash
        set -o pipefail
        PATH=${PATH#*:} nix "$@" | sed -E 's|"path":"/nix/store/[^"]*",||; s|(/nix/store/)[a-z0-9]{4}([a-z0-9]{28}-source)|\10000\2|g'
    "#;
    let programs = directory_with(&[("nix", lazy)]);
    fs::set_permissions(programs.path().join("nix"), Permissions::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        programs.path().display(),
        env::var("PATH").unwrap()
    );
    let mut check = command();
    check.current_dir(&directory).env("PATH", path);
    let run = Run::of(check.args(["check", ".#photos", "--", "--impure"]));
    assert_has(&run.exits(1).stdout, "--> node.nix:");
}

#[test]
#[ignore = "nixos tier"]
fn a_priority_elsewhere_does_not_keep_a_list_from_being_added() {
    let node = r#"{ lib, ... }: {
      imports = [ (import ./unreadable.nix "a") ];
      systemd.services = { web.script = "true"; worker.script = "true"; };
      fediversity.podRoles.roles.worker = { };
    }"#;
    let unreadable = r#"name: { lib, ... }: {
      networking.hostName = lib.mkForce name;
      fediversity.podRoles.units.worker = lib.mkForce [ ];
    }"#;
    let directory = directory_with(&[("node.nix", node), ("unreadable.nix", unreadable)]);
    let written = run(directory.path(), &["classify", "--write", "node.nix"]).exits(1);
    assert_has(
        &written.stdout,
        "+      fediversity.podRoles.mainUnits = [ \"web\" ];",
    );
    // A plain definition of this list would lose to the forced one.
    assert_has(
        &written.stdout,
        "`fediversity.podRoles.units.worker` is computed",
    );
}
