//! The script of `nix/image/push.nix`, against a real registry.

use crate::support::common;
use crate::support::images::registry::Registry;
use crate::support::images::{shell, system};

#[test]
#[ignore = "nixos tier"]
fn the_script_pushes_every_image_and_stops_at_a_failure() {
    let (registry, work) = (Registry::start(), tempfile::tempdir().unwrap());
    let digests = ["one", "two"].map(|name| {
        let line = format!("pod-roles image {} --output \"it's {name}\"", system(name));
        (name, shell(work.path(), &line).exits(0).stdout)
    });
    let address = &registry.address;
    // The script is evaluated and not built, and its skopeo is this machine's.
    let script = common::nix_eval(&format!(
        r#"(import ./nix/image/push.nix {{
          pkgs = import <nixpkgs> {{ }} // {{
            runtimeShell = "/bin/sh";
            skopeo = {{ type = "derivation"; outPath = "/usr"; meta.mainProgram = "skopeo"; }};
          }};
          images = map (name: {{ image = "it's ${{name}}"; reference = "{address}/${{name}}:tag"; }}) [ "one" "two" ];
        }}).text"#
    ));
    let script = script.exits(0).json();
    std::fs::write(work.path().join("push"), script.as_str().unwrap()).unwrap();

    let line = "mv \"it's one\" away; bash push --dest-tls-verify=false";
    assert_ne!(shell(work.path(), line).status, 0);
    assert!(registry.uploads().is_empty());

    shell(
        work.path(),
        "mv away \"it's one\"; bash push --dest-tls-verify=false",
    )
    .exits(0);
    for (name, digest) in digests {
        assert_eq!(registry.digest(&format!("{name}:tag")), digest.trim());
    }
    let again = shell(work.path(), "bash push --dest-tls-verify=false").exits(0);
    common::assert_has(&again.stderr, &format!("already has {address}/two:tag"));
}
