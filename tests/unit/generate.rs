//! `pod-roles generate` with no Nix: what it writes, and what it leaves alone.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::common::{Run, assert_has, command, directory_with, example, pod_roles_in};
use tempfile::TempDir;

const GENERATE: &str = "generate node.nix --no-eval --output out";

/// A directory with the example node and its output.
fn generated() -> TempDir {
    let directory = directory_with(&[("node.nix", &example("web-worker"))]);
    pod_roles_in(&directory, GENERATE).exits(0);
    directory
}

fn edit(directory: &TempDir, from: &str, to: &str) {
    let node = example("web-worker");
    assert_has(&node, from);
    fs::write(directory.path().join("node.nix"), node.replace(from, to)).unwrap();
}

fn tree(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| tree(&entry.unwrap().path()))
            .collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap())].into(),
    }
}

#[test]
fn the_first_command_of_the_readme_needs_only_the_binary() {
    let output = TempDir::new().unwrap();
    let arguments = ["generate", "examples/web-worker/node.nix", "--output"];
    let run = Run::of(command().env("PATH", "").args(arguments).arg(output.path())).exits(0);
    assert_has(
        &run.stdout,
        "shop         1     stock, web\nshop-worker  2     worker\n",
    );
    assert_has(&run.stderr, "`--tag`");
    assert!(output.path().join("manifests/kustomization.yaml").is_file());
    assert_has(
        &fs::read_to_string(output.path().join("images.nix")).unwrap(),
        r#""worker" = image"#,
    );
    insta::assert_snapshot!(fs::read_to_string(output.path().join("plan.json")).unwrap());
}

#[test]
fn a_tag_names_every_image() {
    let directory = generated();
    pod_roles_in(&directory, &format!("{GENERATE} --tag v1.2")).exits(0);
    let role = fs::read_to_string(directory.path().join("out/manifests/role-worker.yaml")).unwrap();
    assert_has(&role, "localhost/shop:v1.2");
    assert_has(
        &pod_roles_in(&directory, &format!("{GENERATE} --tag a/b"))
            .exits(2)
            .stderr,
        "a tag has",
    );
}

#[test]
fn a_second_run_writes_the_same() {
    let directory = generated();
    let before = tree(directory.path());
    pod_roles_in(&directory, GENERATE).exits(0);
    assert!(tree(directory.path()) == before);
}

#[test]
fn the_files_of_a_removed_role_go_and_the_users_stay() {
    let directory = generated();
    let out = directory.path().join("out");
    fs::create_dir_all(out.join("manifests/patches")).unwrap();
    fs::create_dir(out.join("manifests/empty")).unwrap();
    let theirs = [
        "notes.md",
        "manifests/role-mine.yaml",
        "manifests/patches/a.yaml",
    ];
    for name in theirs {
        fs::write(out.join(name), name).unwrap();
    }
    symlink("../notes.md", out.join("manifests/link")).unwrap();

    edit(
        &directory,
        "s.worker.replicas = 2;\n    units.worker",
        "s.jobs.replicas = 2;\n    units.jobs",
    );
    pod_roles_in(&directory, GENERATE).exits(0);
    assert!(
        out.join("manifests/role-jobs.yaml").exists()
            && !out.join("manifests/role-worker.yaml").exists()
    );
    for name in theirs {
        assert_eq!(fs::read_to_string(out.join(name)).unwrap(), name);
    }
    assert!(out.join("manifests/link").is_symlink() && out.join("manifests/empty").is_dir());
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let directory = generated();
    let out = directory.path().join("out");
    fs::write(out.join("manifests/role-jobs.yaml"), "mine").unwrap();
    let before = tree(&out);
    for (from, to, status, cause) in [
        (r#"[ "worker" ]"#, r#"[ "wroker" ]"#, 1, "unknown-unit"),
        (
            "replicas = 2",
            "replicas = pkgs.count",
            3,
            "cannot read all of `fediversity.podRoles.roles`",
        ),
        ("replicas = 2;", "replicas = 2", 2, "node.nix:"),
        (
            "s.worker.replicas = 2;\n    units.worker",
            "s.jobs = { };\n    units.jobs",
            2,
            "role-jobs.yaml is in the way",
        ),
    ] {
        edit(&directory, from, to);
        assert_has(
            &pod_roles_in(&directory, GENERATE).exits(status).stderr,
            cause,
        );
        assert!(tree(&out) == before, "{cause}");
    }
}

#[test]
fn a_failed_first_run_makes_no_directory() {
    let directory = directory_with(&[(
        "node.nix",
        r#"{ fediversity.podRoles.mainUnits = [ "a" ]; }"#,
    )]);
    pod_roles_in(&directory, GENERATE).exits(1);
    assert!(!directory.path().join("out").exists());
}

#[test]
fn a_file_of_the_user_is_never_replaced() {
    let directory = directory_with(&[
        ("node.nix", &example("web-worker")),
        ("out/plan.json", "mine"),
    ]);
    let before = tree(directory.path());
    assert_has(
        &pod_roles_in(&directory, GENERATE).exits(2).stderr,
        "plan.json is in the way",
    );
    assert!(tree(directory.path()) == before);
}

#[test]
fn the_output_may_be_the_nodes_own_directory() {
    let directory = directory_with(&[("node.nix", &example("web-worker"))]);
    for _ in 0..2 {
        pod_roles_in(&directory, "generate node.nix --no-eval --output .").exits(0);
    }
    assert_eq!(
        fs::read_to_string(directory.path().join("node.nix")).unwrap(),
        example("web-worker")
    );
}

#[test]
fn a_machine_has_no_pods_to_generate() {
    let run = pod_roles_in(&generated(), &format!("{GENERATE} --method machine")).exits(2);
    assert_has(&run.stderr, "has no pods");
}
