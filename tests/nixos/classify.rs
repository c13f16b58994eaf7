//! `pod-roles classify`, on evaluated nodes.

use std::fs;
use std::path::Path;

use crate::support::common::{Run, command, in_repo, nix_eval};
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

#[test]
#[ignore = "nixos tier"]
fn applications_with_no_lists_come_to_pass() {
    let directory = copy_of("applications");
    let written = run(directory.path(), &["classify", "--write", "node.nix"]).exits(0);
    let expected = [
        ("immich-machine-learning", "units.machine-learning"),
        ("paperless-consumer", "units.consumer"),
        ("pretalx-worker", "units.worker"),
        ("weblate-celery", "units.celery"),
        ("zammad-worker", "units.worker"),
        ("nginx", "mainUnits"),
        ("postgresql", "mainUnits"),
        ("redis-paperless", "mainUnits"),
    ];
    assert_proposes(&written, &expected);
    run(directory.path(), &["check", "node.nix"]).exits(0);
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

#[test]
#[ignore = "nixos tier"]
fn the_module_of_a_flake_is_edited_in_its_working_tree() {
    let directory = copy_of("photos");
    let project = in_repo("modules/k8s-pod.nix");
    let nixpkgs = nix_eval("toString <nixpkgs>").exits(0).json();
    let flake = format!(
        r#"{{
          outputs = _: {{
            nixosConfigurations.photos = import (/. + {nixpkgs} + "/nixos/lib/eval-config.nix") {{
              modules = [ ./node.nix (/. + {project:?}) ];
            }};
          }};
        }}"#
    );
    let flake_file = directory.path().join("flake.nix");
    fs::write(&flake_file, &flake).unwrap();
    run(
        directory.path(),
        &["classify", "--write", ".#photos", "--", "--impure"],
    )
    .exits(0);
    run(directory.path(), &["check", ".#photos", "--", "--impure"]).exits(0);
    assert_eq!(fs::read_to_string(flake_file).unwrap(), flake);
}
