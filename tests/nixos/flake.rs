//! The flake and its template, with `<nixpkgs>` in place of the locked input.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::common::{ROOT, Run, assert_has, command, directory_with};
use crate::support::images::shell;

fn nix(directory: &Path, args: &[&str]) -> Run {
    Run::of(
        Command::new("nix")
            .current_dir(directory)
            .args(["--extra-experimental-features", "nix-command flakes"])
            .args(args),
    )
}

/// The project's files without `target/`, and the flags that give it and nixpkgs to a flake.
fn inputs() -> (String, [String; 3]) {
    let add = |expression: &str| {
        nix(
            Path::new(ROOT),
            &["eval", "--impure", "--raw", "--expr", expression],
        )
        .exits(0)
        .stdout
    };
    let project = add(
        r#"builtins.path { name = "source"; path = ./.; filter = path: _: !builtins.elem (baseNameOf path) [ "target" ".git" ]; }"#,
    );
    let link = Run::of(Command::new("nix-instantiate").args(["--find-file", "nixpkgs"]))
        .exits(0)
        .stdout;
    let nixpkgs = format!(
        "path:{}",
        fs::canonicalize(link.trim_end()).unwrap().display()
    );
    (
        format!("path:{project}"),
        ["--override-input".into(), "nixpkgs".into(), nixpkgs],
    )
}

#[test]
#[ignore = "nixos tier"]
fn the_flake_passes_its_check() {
    let (project, nixpkgs) = inputs();
    let mut args = vec!["flake", "check", "--no-build", &project];
    args.extend(nixpkgs.iter().map(String::as_str));
    let run = nix(Path::new(ROOT), &args).exits(0);
    for check in ["pod-roles-mastodon", "deployment-k8s-hosts"] {
        assert_has(&run.stderr, check);
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_template_is_a_working_start_whose_check_refuses_a_wrong_name() {
    let (project, nixpkgs) = inputs();
    let directory = tempfile::tempdir().unwrap();
    let here = directory.path();
    nix(here, &["flake", "init", "--template", &project]).exits(0);

    let mut overrides = vec!["--override-input", "pod-roles", &project];
    overrides.extend(nixpkgs.iter().map(String::as_str));
    nix(
        here,
        &[
            &["flake", "lock", "--output-lock-file", "flake.lock"],
            &overrides[..],
        ]
        .concat(),
    )
    .exits(0);
    let flake_check = || nix(here, &["flake", "check", "--no-build"]);
    let tool = |args: &[&str]| Run::of(command().current_dir(here).args(args));

    assert_has(&flake_check().exits(0).stderr, "pod-roles-example");
    assert_has(
        &tool(&["generate", ".#example", "--output", "out"])
            .exits(0)
            .stdout,
        "example-worker",
    );
    // `images.nix` finds the flake by a relative path, so it still works after a move.
    let moved = directory_with(&[]);
    shell(here, r#"! grep -rF "$PWD" out"#).exits(0);
    Run::of(Command::new("cp").arg("-aT").args([here, moved.path()])).exits(0);
    let tag = ["eval", "--raw", "--file", "out/images.nix", "main.tag"];
    let tag = nix(moved.path(), &tag).exits(0).stdout;
    assert_has(
        &fs::read_to_string(here.join("out/plan.json")).unwrap(),
        &tag,
    );

    assert_has(&tool(&["check", ".#absent"]).exits(2).stderr, "absent");

    let node = fs::read_to_string(here.join("node.nix")).unwrap();
    fs::write(
        here.join("node.nix"),
        node.replace(r#"[ "report" ]"#, r#"[ "reprot" ]"#),
    )
    .unwrap();
    assert_has(&flake_check().exits(1).stderr, "pod-roles [unknown-unit]");
    // The position is in the working tree, not in Nix's copy of it.
    assert_has(
        &tool(&["check", ".#example"]).exits(1).stdout,
        "--> node.nix:18:19",
    );
}
