//! The push of `pod-roles build --push`, against a real registry.

// `build` needs a node whose packages can be built, so its last step is compiled in here.
#[path = "../../src/image/push.rs"]
mod push;

use std::collections::BTreeSet;

use push::ExistingTag::{Keep, Replace};
use push::push;

use crate::support::images::registry::Registry;
use crate::support::images::{Layout, shell, system};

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
        push(&layout.0, &reference, Keep, PLAIN).unwrap();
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
    let refusal = push(&second.0, &reference, Keep, &["--dest-tls-verify=true"]).unwrap_err();
    assert!(refusal.to_string().contains(&reference));

    // Only a tag of the user's choice moves to another image.
    let reference = format!("{}/node:one", registry.address);
    let flags = ["--dest-creds", "a:b", "--quiet", PLAIN[0]];
    for (existing, expected) in [(Keep, &first), (Replace, &second)] {
        push(&second.0, &reference, existing, &flags).unwrap();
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
    push(&layout.0, &reference, Keep, &[PLAIN[0], "--format=v2s2"]).unwrap();
    let line = format!("skopeo inspect --raw --tls-verify=false docker://{reference}");
    let layer = &shell(work.path(), &line).json()["layers"][0];
    assert_eq!(layer["digest"], layout.layers()[0]["digest"]);
    assert_eq!(
        layer["mediaType"],
        "application/vnd.docker.image.rootfs.diff.tar.gzip"
    );
}
