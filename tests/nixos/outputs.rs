//! A node's outputs, really built in the sandbox, with the program under test as their builder.

use std::fs;

use crate::support::common::{ROOT, assert_has};
use crate::support::images::registry::Registry;
use crate::support::images::{PROGRAM, shell};
use serde_json::Value;
use tempfile::TempDir;

/// The program under test is linked to this machine's libraries.
const SANDBOX: &str =
    "--option sandbox true --extra-sandbox-paths '/lib /lib64? /usr/lib /usr/lib64?'";

/// A node with a service role whose image needs nothing that nixpkgs would build.
fn node(registry: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let node = format!(
        r#"{{ lib, ... }}: {{
          networking.hostName = "shop";
          system.stateVersion = "26.05";
          system.services.api.process.argv = [ "/bin/api" ];
          systemd.services.api.enableDefaultPath = false;
          systemd.globalEnvironment = lib.mkForce {{ }};
          environment.binsh = "/bin/api";
          environment.usrbinenv = null;
          imports = [ {{
            options.environment.etc = lib.mkOption {{ apply = lib.mapAttrs (_: it: it // {{ enable = false; }}); }};
          }} ];
          fediversity.podRoles.roles.api.service = "api";
          fediversity.k8s = {{ registry = "{registry}"; package = "${{./tool}}"; initPackage = "${{./init}}"; }};
        }}"#
    );
    fs::write(directory.path().join("node.nix"), node).unwrap();
    let programs = format!(
        "mkdir -p tool/bin init/bin; cp '{PROGRAM}' tool/bin; cp \"$(type -P true)\" init/bin/pod-init"
    );
    shell(directory.path(), &programs).exits(0);
    directory
}

#[test]
#[ignore = "nixos tier"]
fn the_derivations_hold_what_generate_writes() {
    let directory = node("localhost");
    let outputs = ["plan", "manifests", "deployment"]
        .map(|name| format!("-A config.system.build.podRoles.{name}"))
        .join(" ");
    let script = format!(
        "pod-roles generate node.nix --output out
        nix-build {SANDBOX} '{ROOT}/nix/eval-node.nix' --arg module ./node.nix {outputs}
        diff result out/plan.json
        diff -r result-2/ out/manifests
        diff result-3/apply.sh out/apply.sh"
    );
    shell(directory.path(), &script).exits(0);
}

#[test]
#[ignore = "nixos tier"]
fn no_derivation_is_built_of_a_node_that_would_lose_data() {
    let directory = node("localhost");
    // The path stands only in a file, which the sandbox must be able to read too.
    let lossy = r#"{ pkgs, ... }: {
      imports = [ ./node.nix ];
      systemd.services.app.serviceConfig.ExecStart = "/bin/app ${pkgs.writeText "app.ini" "data_dir = /srv/app"}";
    }"#;
    fs::write(directory.path().join("lossy.nix"), lossy).unwrap();
    for output in ["manifests", "deployment"] {
        let build = format!(
            "nix-build {SANDBOX} '{ROOT}/nix/eval-node.nix' --arg module ./lossy.nix -A config.system.build.podRoles.{output} || exit 1"
        );
        let run = shell(directory.path(), &build).exits(1);
        assert_has(&run.stderr, "`app` in the main pod keeps data in /srv/app");
    }
}

#[test]
#[ignore = "nixos tier"]
fn build_pushes_an_image_under_the_reference_in_the_plan() {
    let registry = Registry::start();
    let directory = node(&registry.address);
    let run = |line: &str| shell(directory.path(), line);
    run("pod-roles generate node.nix --output out").exits(0);
    let plan: Value =
        serde_json::from_slice(&fs::read(directory.path().join("out/plan.json")).unwrap()).unwrap();
    let reference = plan["roles"]["api"]["image"].as_str().unwrap();

    let push = format!(
        "pod-roles build node.nix api --push --push-arg --dest-tls-verify=false -- {SANDBOX}"
    );
    assert_has(&run(&push).exits(0).stdout, "shop-api-image");
    assert_has(
        &run(&push).exits(0).stderr,
        &format!("already has {reference}"),
    );
    run(&push.replace("--push ", "--push --tag v1 ")).exits(0);
    assert_eq!(
        registry.digest("shop-api:v1"),
        registry.digest(reference.rsplit('/').next().unwrap())
    );
    let config = run(&format!(
        "skopeo inspect --tls-verify=false --config docker://{reference}"
    ));
    assert_eq!(config.exits(0).json()["config"]["Env"][0], "POD_ROLE=api");

    assert_has(
        &run("pod-roles build node.nix apy").exits(2).stderr,
        "no role `apy`; it has main, api",
    );
}
