//! What units are declared to write outside `/var/lib` lasts, in the main pod and in a role.

use std::fs;

use serde_json::{Value, json};

use crate::support::common::{assert_has, directory_with, in_repo, nix_eval, pod_roles_in};

const DIRECTORIES: [&str; 15] = [
    "/data/moved",
    "/home/app",
    "/mnt/My Files",
    "/mnt/Their Files",
    "/mnt/café au lait",
    "/mnt/it's (mine)",
    "/opt/app",
    "/opt/db",
    "/srv/app",
    "/srv/from settings",
    "/srv/named",
    "/srv/wiki",
    "/var/log/app",
    "/var/log/private/dynamic",
    "/media",
];

fn node(more: &str) -> tempfile::TempDir {
    let base = fs::read_to_string(in_repo("tests/data/nodes/lasting.nix")).unwrap();
    let node = format!("{{ imports = [ ./base.nix ]; {more} }}");
    directory_with(&[("base.nix", &base), ("node.nix", &node)])
}

/// The paths of the volumes of a pod, sorted.
fn mounts(directory: &tempfile::TempDir, pod: &str) -> Vec<String> {
    let module = json!(directory.path().join("node.nix"));
    let module = module.to_string().replace('$', "\\$");
    let pods = format!(
        "(import ./nix/eval-node.nix {{ module = /. + {module}; }}).config.system.build.podRoles.pods"
    );
    let paths = nix_eval(&format!("map (it: it.path) {pods}.{pod}.files.volumes"));
    serde_json::from_value(paths.exits(0).json()).unwrap()
}

fn sorted<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort();
    paths
}

fn findings(directory: &tempfile::TempDir) -> Vec<Value> {
    let report = pod_roles_in(directory, "check node.nix --format=json").json();
    report["findings"].as_array().unwrap().clone()
}

#[test]
#[ignore = "nixos tier"]
fn the_main_claim_holds_each_declared_directory_under_both_runtimes() {
    for runtime in ["systemd", "native"] {
        let directory = node(&format!("fediversity.k8s.runtime = \"{runtime}\";"));
        assert_eq!(mounts(&directory, "main"), sorted(DIRECTORIES), "{runtime}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn no_rule_speaks_of_them_and_an_earlier_acknowledgement_is_not_unused() {
    let entry = r#"{ code = "state-off-volume"; unit = "app"; about = "/srv/app"; reason = "r"; }"#;
    let directory = node(&format!("fediversity.podRoles.acknowledged = [ {entry} ];"));
    assert_eq!(findings(&directory), [] as [Value; 0]);
}

#[test]
#[ignore = "nixos tier"]
fn split_gives_a_role_a_volume_for_each_and_none_on_a_file() {
    let directory = node(r#"fediversity.k8s.runtime = "systemd";"#);
    pod_roles_in(
        &directory,
        "split node.nix --scale app=1 -o pods.nix --write",
    )
    .exits(0);
    let data = DIRECTORIES
        .into_iter()
        .filter(|it| !it.starts_with("/var/log"));
    // `/srv/old` is a link to the last one.
    let expected = sorted(data.chain(["/var/lib/app/uploads"]));
    assert_eq!(mounts(&directory, "app"), expected);
}

#[test]
#[ignore = "nixos tier"]
fn data_that_would_be_lost_stops_each_command_until_it_is_acknowledged() {
    let lossy = r#"systemd.services.dump.script = "echo all > '/backup/My Dumps/latest'";"#;
    let directory = node(lossy);
    for command in [
        "check node.nix",
        "generate node.nix --output out",
        "build node.nix --dry-run",
    ] {
        let run = pod_roles_in(&directory, command).exits(1);
        assert_has(&(run.stdout + &run.stderr), r#"path = "/backup/My Dumps";"#);
    }
    assert!(!directory.path().join("out").exists());
    let help = findings(&directory)[0]["help"].take();
    let entry = help.as_str().unwrap().lines().last().unwrap();
    assert_has(entry, "fediversity.podRoles.acknowledged");
    assert_eq!(
        findings(&node(&format!("{lossy} {entry}"))),
        [] as [Value; 0]
    );
}
