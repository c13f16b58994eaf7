//! A tag depends on what is in the image, and on nothing else.

use std::collections::BTreeSet;

use crate::support::common::ROOT;
use crate::support::images::shell;

/// Edits to a copy of the project, as lines of bash. Together they change no tag.
const ELSEWHERE: &str = r#"
    for file in docs/findings/unknown-unit.md src/rules/mod.rs src/cli/mod.rs src/image/mod.rs; do echo >>$file; done
    echo '# A comment.' >>nix/rules/default.nix
    echo >>runtime/pod-init/src/drain/tests.rs
    sed -i -E 's/^version = "0\.1\.0"/version = "9.0.0"/' Cargo.toml Cargo.lock
    sed -i 's/^\[dependencies\]$/&\nserde1 = { package = "serde", version = "0.9" }/' Cargo.toml
    sed -i '/^name = "serde"$/{n;s/".*"/"99.0.0"/}' Cargo.lock
"#;

/// Each of these changes `pod-init`.
const IN_POD_INIT: [&str; 3] = [
    "echo >>runtime/pod-init/src/main.rs",
    "echo >>runtime/systemd-unit/src/lib.rs",
    r#"sed -i '/^name = "ring"$/{n;s/".*"/"99.0.0"/}' runtime/Cargo.lock"#,
];

#[test]
#[ignore = "nixos tier"]
fn only_an_edit_to_what_runs_in_a_pod_changes_a_tag() {
    let work = tempfile::tempdir().unwrap();
    let edits = ["true", ELSEWHERE].into_iter().chain(IN_POD_INIT);
    for (number, edit) in edits.enumerate() {
        let copy = format!(
            "mkdir {number}; (cd '{ROOT}'; tar -c $(cat nix/source.txt)) | tar -x -C {number}; cd {number}; {edit}"
        );
        shell(work.path(), &copy).exits(0);
    }
    let expression = format!(
        r#"let
          pkgs = import <nixpkgs> {{ }};
          outputs = copy: (import (./. + "/${{copy}}/nix/eval-node.nix") {{ module = {{
            imports = [ (/. + "{ROOT}/examples/web-worker/node.nix") ];
            system.services.api.process.argv = [ "/bin/api" ];
            fediversity.podRoles.roles.api.service = "api";
          }}; }}).config.system.build.podRoles;
          podInit = copy: pkgs.callPackage (./. + "/${{copy}}/nix/package") {{ crate = "pod-init"; }};
          image = copy: import ./0/nix/image.nix {{ name = "a"; system = "a"; builder = "/a"; roots = [ (podInit copy) ]; }};
        in {{
          nodes = map (node: {{ inherit (node) tags; image = node.images.main.drvPath; }}) (map outputs [ "0" "1" ]);
          ofPodInit = map (copy: (image copy).tag) [ "0" "2" "3" "4" ];
        }}"#
    );
    std::fs::write(work.path().join("tags.nix"), expression).unwrap();
    let answer = shell(
        work.path(),
        "nix-instantiate --eval --strict --json tags.nix",
    );
    let answer = answer.exits(0).json();

    let (before, after) = (&answer["nodes"][0], &answer["nodes"][1]);
    assert_eq!(before["tags"], after["tags"]);
    assert_ne!(before["tags"]["main"], before["tags"]["api"]);
    assert_ne!(before["image"], after["image"], "the builder did change");
    let tags = answer["ofPodInit"].as_array().unwrap().iter();
    assert_eq!(
        tags.map(|tag| tag.as_str()).collect::<BTreeSet<_>>().len(),
        4
    );
}
