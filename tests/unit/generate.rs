//! `pod-roles generate` with no Nix: what it writes, and what it leaves alone.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::common::{Run, assert_has, command, directory_with, example, pod_roles_in};
use crate::support::images::{Background, listing, wait_until};
use rustix::process::Signal;
use tempfile::TempDir;

const GENERATE: &str = "generate node.nix --no-eval --output out";
/// An edit from one of these to the other renames the example's role.
const WORKER: &str = "s.worker.replicas = 2;\n    units.worker";
const JOBS: &str = "s.jobs.replicas = 2;\n    units.jobs";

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

/// The contents of the files below `root`, by their relative paths.
fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(root).unwrap() {
        let entry = entry.unwrap();
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let below = tree(&entry.path()).into_iter();
            files.extend(below.map(|(path, contents)| (name.join(path), contents)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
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
fn a_renamed_node_stops_it_until_that_danger_is_accepted() {
    let directory = generated();
    let before = tree(&directory.path().join("out"));
    edit(&directory, r#""shop""#, r#""store""#);
    for flags in ["", " --accept moved-unit"] {
        let run = pod_roles_in(&directory, &format!("{GENERATE}{flags}")).exits(1);
        assert_has(&run.stderr, "`--accept renamed-node`");
        assert_eq!(tree(&directory.path().join("out")), before);
    }
    pod_roles_in(&directory, &format!("{GENERATE} --accept renamed-node")).exits(0);
    pod_roles_in(&directory, GENERATE).exits(0);
}

#[test]
fn a_directory_that_may_have_to_last_needs_evaluation() {
    let directory = generated();
    for (line, status) in [
        (
            r#"systemd.services.web.serviceConfig.ReadWritePaths = [ "-/srv/a" ];"#,
            3,
        ),
        (
            r#"systemd.services.web.serviceConfig.LogsDirectory = "a";"#,
            3,
        ),
        (
            r#"systemd.tmpfiles.rules = [ "d /var/spool/a 0700 a" ];"#,
            3,
        ),
        (r#"users.users.a.isNormalUser = true;"#, 3),
        (
            r#"systemd.tmpfiles.rules = [ "d /var/lib/a 0700 a" "d /run/a" ];"#,
            0,
        ),
    ] {
        let whole = format!("{{ imports = [ ./node.nix ]; {line} }}");
        fs::write(directory.path().join("whole.nix"), whole).unwrap();
        pod_roles_in(&directory, "generate whole.nix --no-eval --output out").exits(status);
    }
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
fn the_output_is_small_and_the_same_in_any_place_and_on_any_run() {
    let (one, other) = (generated(), generated());
    let files = tree(one.path());
    assert!(files == tree(other.path()));
    assert!(files.len() <= 20, "{:?}", files.keys());

    pod_roles_in(&one, GENERATE).exits(0);
    assert!(tree(one.path()) == files);
}

#[test]
fn only_the_files_that_change_are_touched_and_they_keep_their_mode() {
    let directory = generated();
    let at = |name: &str| directory.path().join("out").join(name);
    let state = |name: &str| {
        let metadata = at(name).metadata().unwrap();
        (metadata.ino(), metadata.mode() & 0o7777)
    };
    fs::create_dir(at("manifests/private")).unwrap();
    let unchanged = ["manifests", "manifests/private", "apply.sh"];
    for name in unchanged.iter().chain(&["plan.json"]) {
        fs::set_permissions(at(name), fs::Permissions::from_mode(0o750)).unwrap();
    }
    let before = unchanged.map(state);

    edit(&directory, "replicas = 2", "replicas = 3");
    pod_roles_in(&directory, GENERATE).exits(0);
    assert_eq!(unchanged.map(state), before);
    assert_has(
        &fs::read_to_string(at("plan.json")).unwrap(),
        r#""replicas": 3"#,
    );
    assert_eq!(state("plan.json").1, 0o750);
}

#[test]
fn files_that_are_saved_during_a_run_stay() {
    let directory = generated();
    let manifests = directory.path().join("out/manifests");
    let mut run = command();
    run.current_dir(&directory).args(GENERATE.split(' '));
    let mut run = run
        .args(["--tag", "new"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut saved = Vec::new();
    while run.try_wait().unwrap().is_none() {
        let file = manifests.join(format!("mine-{}", saved.len()));
        fs::write(&file, "").unwrap();
        saved.push(file);
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    assert!(run.wait().unwrap().success());
    assert!(saved.iter().all(|file| file.exists()));
}

#[test]
fn an_edited_file_stops_the_run_and_a_checkout_with_crlf_does_not() {
    let directory = generated();
    let out = directory.path().join("out");
    let clean = tree(&out);
    for (name, contents) in &clean {
        if let Ok(text) = str::from_utf8(contents) {
            fs::write(
                out.join(name),
                format!("\u{feff}{}", text.replace('\n', "\r\n")),
            )
            .unwrap();
        }
    }
    pod_roles_in(&directory, GENERATE).exits(0);
    assert!(tree(&out) == clean);

    // One of these files would be replaced, and the other removed.
    let edited = ["manifests/node.yaml", "manifests/role-worker.yaml"];
    for name in edited {
        fs::write(out.join(name), "kind: Mine\n").unwrap();
    }
    let before = tree(&out);
    edit(&directory, WORKER, JOBS);
    let message = pod_roles_in(&directory, GENERATE).exits(2).stderr;
    assert!(tree(&out) == before);
    assert_has(&message, "`fediversity.k8s.pods.<name>.patch`");
    for name in edited {
        assert_has(&message, &format!("{name} was edited"));
        fs::remove_file(out.join(name)).unwrap();
    }
    pod_roles_in(&directory, GENERATE).exits(0);
}

#[test]
fn it_takes_over_the_output_of_the_first_release() {
    let ours = [
        ".pod-roles/source/Cargo.toml",
        ".pod-roles/source/src/image/mod.rs",
        "manifests/node.yaml",
        "manifests/role-gone.yaml",
        "plan.json",
    ];
    let theirs = ["manifests/mine.yaml", ".pod-roles/source/notes"];
    let directory = directory_with(&[("node.nix", &example("web-worker"))]);
    let out = directory.path().join("out");
    for name in ours.iter().chain(&theirs) {
        fs::create_dir_all(out.join(name).parent().unwrap()).unwrap();
        fs::write(out.join(name), "old").unwrap();
    }
    // A damaged record does not reach outside the directory.
    let record = [&ours[..], &["../node.nix"]].concat();
    fs::write(
        out.join(".pod-roles-files.json"),
        serde_json::to_vec(&record).unwrap(),
    )
    .unwrap();

    pod_roles_in(&directory, GENERATE).exits(0);
    let mut expected = tree(generated().path());
    expected.extend(theirs.map(|name| (Path::new("out").join(name), "old".into())));
    assert!(tree(directory.path()) == expected);
    assert!(!out.join(".pod-roles/source/src").exists());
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

    edit(&directory, WORKER, JOBS);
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
        (WORKER, JOBS, 2, "role-jobs.yaml is in the way"),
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
fn a_signal_during_the_evaluation_leaves_no_temporary_file() {
    let nix =
        "#!/bin/sh\ncase $* in *tryEval*) echo true ;; *) : >started; exec /bin/sleep 600 ;; esac";
    let directory = directory_with(&[("node.nix", "{ }"), ("bin/nix", nix)]);
    let at = |name: &str| directory.path().join(name);
    fs::set_permissions(at("bin/nix"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(at("tmp")).unwrap();
    let mut run = command();
    run.current_dir(&directory)
        .args(["generate", "node.nix", "--output", "out"]);
    let run = Background(
        run.env("PATH", at("bin"))
            .env("TMPDIR", at("tmp"))
            .spawn()
            .unwrap(),
    );
    wait_until("Nix runs", || at("started").exists());
    assert_eq!(listing(&at("tmp")).len(), 1);

    run.assert_ends_by(Signal::TERM);
    assert!(listing(&at("tmp")).is_empty() && !at("out").exists());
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
