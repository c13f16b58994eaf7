//! The script with which `pod-roles build --push` copies an image, against a real registry.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::support::common::{Run, in_repo};
use crate::support::images::registry::Registry;
use crate::support::images::{Layout, shell, system};

/// `existing` says what becomes of a tag that the registry already has.
fn push(layout: &Path, reference: &str, existing: &str, flags: &[&str]) -> Run {
    let mut script = Command::new("/bin/sh");
    script.arg(in_repo("nix/image/push-image.sh")).arg(existing);
    Run::of(script.arg(layout).arg(reference).args(flags))
}

const PLAIN: &[&str] = &["--dest-tls-verify=false"];

#[test]
#[ignore = "nix tier"]
fn the_second_push_sends_only_the_changed_layer() {
    let (registry, work) = (Registry::start(), tempfile::tempdir().unwrap());
    let build_and_push = |setting| {
        let line = format!("pod-roles image {} --output {setting}", system(setting));
        let digest = shell(work.path(), &line).exits(0).stdout;
        let layout = Layout(work.path().join(setting));
        let reference = format!("{}/node:{setting}", registry.address);
        push(&layout.0, &reference, "keep", PLAIN).exits(0);
        assert_eq!(registry.digest(&format!("node:{setting}")), digest.trim());
        layout
    };
    let first = build_and_push("one");
    let sent = registry.uploads().len();
    assert_eq!(sent, first.layers().len() + 1);

    let second = build_and_push("two");
    let changed = [&second.layers()[2], &second.manifest()["config"]]
        .map(|blob| blob["digest"].as_str().unwrap().to_owned());
    assert_eq!(
        registry
            .uploads()
            .split_off(sent)
            .into_iter()
            .collect::<BTreeSet<_>>(),
        changed.into()
    );

    let reference = format!("{}/node:tls", registry.address);
    let refusal = push(&second.0, &reference, "keep", &["--dest-tls-verify=true"]);
    assert_ne!(refusal.status, 0);

    // Only a tag of the user's choice moves to another image.
    let reference = format!("{}/node:one", registry.address);
    let flags = ["--dest-creds", "a:b", "--quiet", PLAIN[0]];
    for (existing, expected) in [("keep", &first), ("replace", &second)] {
        push(&second.0, &reference, existing, &flags).exits(0);
        assert_eq!(registry.digest("node:one"), expected.digest());
    }
}

#[test]
#[ignore = "nix tier"]
fn gzip_layers_reach_a_registry_in_dockers_older_format() {
    let (registry, work) = (Registry::start(), tempfile::tempdir().unwrap());
    let line = format!(
        "pod-roles image {} -o out --compression gzip",
        system("one")
    );
    shell(work.path(), &line).exits(0);
    let layout = Layout(work.path().join("out"));
    let reference = format!("{}/node:old", registry.address);
    push(&layout.0, &reference, "keep", &[PLAIN[0], "--format=v2s2"]).exits(0);
    let line = format!("skopeo inspect --raw --tls-verify=false docker://{reference}");
    let layer = &shell(work.path(), &line).json()["layers"][0];
    assert_eq!(layer["digest"], layout.layers()[0]["digest"]);
    assert_eq!(
        layer["mediaType"],
        "application/vnd.docker.image.rootfs.diff.tar.gzip"
    );
}
