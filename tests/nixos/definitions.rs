//! The rules on definitions, on evaluated nodes.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::common::{in_repo, pod_roles};

const NODE: &str = "tests/data/nodes/definitions.nix";

fn findings(args: &[&str]) -> Vec<String> {
    let report = pod_roles([&["check", "--format=json", NODE], args].concat())
        .exits(1)
        .json();
    let findings = report["findings"].as_array().unwrap().iter();
    let line = |found: &serde_json::Value| {
        format!(
            "{} {} {}",
            found["severity"], found["code"], found["subject"]
        )
    };
    let mut lines: Vec<_> = findings.map(|found| line(found).replace('"', "")).collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "nixos tier"]
fn evaluation_shows_each_rule_what_it_needs() {
    assert_eq!(
        findings(&[]),
        [
            "error hard-dependency-across-pods job",
            "error hard-dependency-across-pods web",
            "error loopback-across-pods job",
            "error phantom-unit wbe",
            "error replicated-timer sync@mail",
            "error shared-local-path job",
            "error state-in-role sync@mail",
        ]
    );
}

#[test]
#[ignore = "nixos tier"]
fn one_machine_has_only_the_phantom() {
    assert_eq!(findings(&["--method=machine"]), ["error phantom-unit wbe"]);
}

#[test]
#[ignore = "nixos tier"]
fn built_units_show_what_packages_ship() {
    let root = tempfile::tempdir().unwrap();
    let (units, package) = (
        root.path().join("units"),
        root.path().join("lib/systemd/system"),
    );
    fs::create_dir_all(units.join("multi-user.target.wants")).unwrap();
    fs::create_dir_all(&package).unwrap();
    for name in ["agent", "idle", "job", "wbe", "web"].map(|name| format!("{name}.service")) {
        fs::write(package.join(&name), "[Service]\nExecStart=/bin/true\n").unwrap();
        symlink(package.join(&name), units.join(&name)).unwrap();
    }
    symlink(
        "../agent.service",
        units.join("multi-user.target.wants/agent.service"),
    )
    .unwrap();
    // `wbe` is real here, and the scripts of `job` and `web` still come from the evaluation.
    assert_eq!(
        findings(&["--units", units.to_str().unwrap()]),
        [
            "error shared-local-path job",
            "error unclassified-unit agent"
        ]
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_picture_in_the_manual_is_current() {
    let picture = pod_roles(["explain", "examples/mastodon/unmended.nix", "--format=svg"])
        .exits(0)
        .stdout;
    for broken in [
        "/run/postgresql",
        "/run/redis-mastodon/redis.sock",
        "/var/lib/mastodon",
    ] {
        assert!(picture.contains(&format!("✗ {broken}")), "{picture}");
    }
    assert_eq!(
        picture,
        fs::read_to_string(in_repo("docs/mastodon.svg")).unwrap()
    );
}
