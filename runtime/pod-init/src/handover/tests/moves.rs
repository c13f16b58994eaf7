//! Whichever manifests follow each other, and wherever a pod dies, a unit finds all its files.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};

use pod_spec::names::LOCK;
use serde_json::json;

use super::world::{Fault, NODE, Outcome, World, layout, pod};
use crate::handover::give::Giver;
use crate::volumes::stream;
use crate::volumes::tree;

const APP: &str = "/var/lib/app";
const OWN: [(&str, &str); 1] = [("shop-app", APP)];

/// Each file with all that a move must keep of it.
fn describe(top: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let metadata = top.symlink_metadata().unwrap();
    tree::walk(top, &metadata, &|_, _| false, &mut |path, it| {
        let content = it.is_file().then(|| (fs::read(path).unwrap(), it.nlink()));
        let (target, time) = (fs::read_link(path).ok(), it.modified()?);
        let access = (it.uid(), it.gid(), it.mode());
        let description = format!("{content:?} {target:?} {time:?} {access:?}");
        files.insert(path.strip_prefix(top)?.into(), description);
        Ok(())
    })
    .unwrap();
    files
}

/// A node whose main claim has a directory with each kind of file.
fn with_files() -> (World, BTreeMap<PathBuf, String>) {
    let world = World::new();
    world.apply(&layout(&[]));
    world.write("/var/lib/app/private/key", "secret");
    let top = world.seen(APP);
    fs::write(
        top.join(OsStr::from_bytes(b"not UTF-8 \xff\n")),
        [7; 70_000],
    )
    .unwrap();
    fs::hard_link(top.join("private/key"), top.join("second name")).unwrap();
    symlink("private/key", top.join("link")).unwrap();
    tree::make_pipe(&top.join("pipe"), Default::default()).unwrap();
    tree::set_mode(&top.join("private"), 0o2700).unwrap();
    if tree::own_uid() == 0 {
        lchown(top.join("private/key"), Some(71), Some(72)).unwrap();
    }
    let files = describe(&top);
    (world, files)
}

fn asks(outcome: Outcome) -> String {
    match outcome {
        Outcome::Asks(line) => line,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_directory_moves_whole_and_leaves_nothing_behind() {
    let (world, files) = with_files();
    for volumes in [&OWN[..], &[("shop-other", APP)], &[], &OWN] {
        let before = world.seen(APP);
        world.apply(&layout(volumes));
        assert_eq!(describe(&world.seen(APP)), files);
        assert!(!before.exists() && !tree::draft(&before).exists());
    }
}

/// The pod comes back and goes on, or the operator goes back to the earlier manifests.
fn kill_at_every_step(before: &[(&str, &str)], after: &[(&str, &str)], thread: usize) {
    for (step, restarts) in (0..).flat_map(|step| [(step, true), (step, false)]) {
        let (world, files) = with_files();
        world.apply(&layout(before));
        let fault = Fault {
            thread,
            step,
            restarts,
        };
        match world.try_apply(&layout(after), Some(fault)) {
            Outcome::Started { was_killed: false } => return assert!(step > 20, "{fault:?}"),
            Outcome::Started { .. } => {}
            Outcome::Killed => {
                world.apply(&layout(before));
                assert_eq!(describe(&world.seen(APP)), files, "{fault:?}");
                // A copy from the first try must not come back in place of this.
                fs::remove_file(world.seen(APP).join("link")).unwrap();
                let files = describe(&world.seen(APP));
                world.apply(&layout(after));
                assert_eq!(describe(&world.seen(APP)), files, "{fault:?}");
                continue;
            }
            Outcome::Asks(line) => panic!("{fault:?}: {line}"),
        }
        assert_eq!(describe(&world.seen(APP)), files, "{fault:?}");
    }
}

#[test]
fn the_main_pod_may_die_at_any_step_of_giving() {
    kill_at_every_step(&[], &OWN, 0);
}

#[test]
fn a_role_may_die_at_any_step_of_taking() {
    kill_at_every_step(&[], &OWN, 3);
}

#[test]
fn the_job_may_die_at_any_step_of_giving_back() {
    kill_at_every_step(&OWN, &[], 2);
}

#[test]
fn the_main_pod_may_die_at_any_step_of_taking_back() {
    kill_at_every_step(&OWN, &[], 1);
}

#[test]
fn any_sequence_of_layouts_and_kills_shows_every_file() {
    let directories = [APP, "/var/lib/app/media", "/var/lib/db", "/srv/files"];
    for seed in 0..12 {
        let (mut random, world) = (fastrand::Rng::with_seed(seed), World::new());
        let mut written = Vec::new();
        for round in 0..12 {
            // Each directory is on the claim around it, or on one of two claims of its own.
            let claims = (0..4).map(|number| (number, random.usize(0..4)));
            let claims = claims.filter(|(_, choice)| *choice < 2);
            let claims: Vec<_> = claims
                .map(|(number, choice)| (format!("shop-{number}-{choice}"), directories[number]))
                .collect();
            let volumes: Vec<_> = claims
                .iter()
                .map(|(claim, path)| (&**claim, *path))
                .collect();
            let fault = Fault {
                thread: random.usize(0..10),
                step: random.usize(0..40),
                restarts: random.bool(),
            };
            match world.try_apply(&layout(&volumes), Some(fault)) {
                Outcome::Killed => continue,
                Outcome::Asks(line) => panic!("seed {seed}, round {round}: {line}"),
                Outcome::Started { .. } => {}
            }
            for file in &written {
                let content = fs::read_to_string(world.seen(String::as_str(file)));
                assert_eq!(
                    content.ok().as_ref(),
                    Some(file),
                    "seed {seed}, round {round}"
                );
            }
            for directory in directories.iter().filter(|_| random.bool()) {
                written.push(format!("{directory}/{round}"));
                world.write(&written[written.len() - 1], &written[written.len() - 1]);
            }
        }
    }
}

#[test]
fn two_copies_are_never_merged_and_the_one_that_loses_stays() {
    for (winner, kept) in [(NODE, "of main"), ("shop-app", "of the role")] {
        let world = World::new();
        // Release 6e101f9 left nodes in this state.
        for (volumes, content) in [(&[][..], "of main"), (&OWN, "of the role")] {
            world.create(&layout(volumes));
            world.write("/var/lib/app/file", content);
        }
        let line = asks(world.try_apply(&layout(&OWN), None));
        assert!(
            line.contains("both the claim shop and the claim shop-app"),
            "{line}"
        );
        let answer = format!("keep /var/lib/app of {winner}");
        assert!(line.contains(&format!("configmap shop.data 'pod-roles/answer={answer}'")));
        world.answer(&answer);
        for volumes in [&OWN[..], &[]] {
            world.apply(&layout(volumes));
            assert_eq!(
                fs::read_to_string(world.seen("/var/lib/app/file")).unwrap(),
                kept
            );
        }
        let lost = match winner {
            NODE => world.claim("shop-app").join(".data.replaced-1/file"),
            _ => world.claim(NODE).join(".app.replaced-1/file"),
        };
        assert_ne!(fs::read_to_string(lost).unwrap(), kept);
    }
}

#[test]
fn a_backup_from_before_a_split_is_not_hidden_by_the_volume() {
    let (world, _) = with_files();
    let (main, backup) = (world.claim(NODE), world.claim("backup"));
    tree::Copier::default()
        .tree(&main, &main.metadata().unwrap(), &backup)
        .unwrap();
    world.apply(&layout(&OWN));
    tree::remove(&main).unwrap();
    fs::rename(backup, main).unwrap();
    let giver = world.cluster(NODE);
    let layout = layout(&OWN);
    let mover = world.mover(&giver, vec![layout.stores[0].clone()]);
    // The main pod starts first.
    Giver::new([127, 0, 0, 1].into())
        .unwrap()
        .step(&mover)
        .unwrap();
    assert!(asks(world.try_apply(&layout, None)).contains("both the claim"));
}

#[test]
fn a_lost_ledger_hides_nothing() {
    let (world, files) = with_files();
    for volumes in [&OWN[..], &OWN, &[], &[]] {
        world.apply(&layout(volumes));
        assert_eq!(describe(&world.seen(APP)), files);
        world.ledger.lock().unwrap()["data"].take();
    }
}

#[test]
fn a_claim_of_an_earlier_release_must_be_named_once_it_leaves_the_manifests() {
    let world = World::new();
    world.create(&layout(&OWN));
    world.write("/var/lib/app/file", "old");
    let annotate = |annotations| {
        world.claims.lock().unwrap().get_mut("shop-app").unwrap()["metadata"]["annotations"] =
            annotations;
    };
    annotate(json!({}));
    let line = asks(world.try_apply(&layout(&[]), None));
    assert!(
        line.contains("annotate --overwrite pvc shop-app pod-roles/path=PATH"),
        "{line}"
    );
    annotate(json!({ "pod-roles/path": "/var/lib/private/app/" }));
    world.apply(&layout(&[]));
    assert_eq!(
        fs::read_to_string(world.seen("/var/lib/app/file")).unwrap(),
        "old"
    );
}

#[test]
fn a_move_that_release_6e101f9_left_half_way_loses_nothing() {
    let (world, files) = with_files();
    let top = world.seen(APP);
    fs::rename(&top, tree::beside(&top, ".pod-roles-moved")).unwrap();
    world.apply(&layout(&OWN));
    assert_eq!(describe(&world.seen(APP)), files);
}

#[test]
fn the_directory_of_a_dynamic_user_moves_and_not_its_link() {
    let (world, files) = with_files();
    let main = world.claim(NODE);
    fs::create_dir(main.join("private")).unwrap();
    fs::rename(main.join("app"), main.join("private/app")).unwrap();
    symlink("private/app", main.join("app")).unwrap();
    world.apply(&layout(&OWN));
    assert_eq!(describe(&world.claim("shop-app").join("data")), files);
    world.apply(&layout(&[]));
    assert_eq!(describe(&main.join("private/app")), files);
}

#[test]
fn nothing_moves_while_a_left_over_pod_uses_it() {
    let (world, files) = with_files();
    world.apply(&layout(&OWN));
    let mut worker = pod("worker-1", "worker", 0, None);
    worker["spec"] = json!({
        "volumes": [{ "name": "v", "persistentVolumeClaim": { "claimName": "shop-app" } }],
        "containers": [{ "volumeMounts": [{ "name": "v", "mountPath": APP }] }],
    });
    world.pods.lock().unwrap().push(worker);
    let line = asks(world.try_apply(&layout(&[]), None));
    assert!(line.ends_with("delete deployment shop-worker"), "{line}");
    assert_eq!(describe(&world.claim("shop-app").join("data")), files);
}

#[test]
fn nothing_moves_while_a_pod_that_was_deleted_by_force_holds_the_lock() {
    let (world, files) = with_files();
    let (old, lock) = (
        world.seen(APP),
        File::create(world.claim(NODE).join(LOCK)).unwrap(),
    );
    lock.lock_shared().unwrap();
    std::thread::scope(|scope| {
        let apply = scope.spawn(|| world.apply(&layout(&OWN)));
        std::thread::sleep(std::time::Duration::from_millis(300));
        assert!(!apply.is_finished() && !world.claim("shop-app").join("data").exists());
        assert_eq!(describe(&old), files);
        drop(lock);
    });
    assert_eq!(describe(&world.seen(APP)), files);
}

#[test]
fn release_6e101f9_cannot_lock_a_claim_until_its_data_is_back() {
    let (world, _) = with_files();
    let lock_as_then = || {
        File::options()
            .create(true)
            .append(true)
            .open(world.claim(NODE).join(LOCK))
    };
    world.apply(&layout(&OWN));
    assert!(lock_as_then().is_err());
    world.apply(&layout(&[]));
    assert!(lock_as_then().is_ok());
}

#[test]
fn a_claim_with_files_changes_its_path_only_if_the_operator_says_so() {
    let (world, files) = with_files();
    world.apply(&layout(&OWN));
    let moved = layout(&[("shop-app", "/var/lib/other")]);
    let line = asks(world.try_apply(&moved, None));
    assert!(
        line.contains("answer=mount shop-app at /var/lib/other"),
        "{line}"
    );
    world.answer("mount shop-app at /var/lib/other");
    world.apply(&moved);
    assert_eq!(describe(&world.seen("/var/lib/other")), files);
}

#[test]
fn the_main_claim_leaves_the_volume_of_a_removed_application_alone() {
    let (world, files) = with_files();
    let (mut with, mut without) = (layout(&OWN), layout(&[]));
    with.stores[1].units.insert("app".into());
    world.apply(&with);
    without.needs[0].only_for = Some([("web".into(), [].into())].into());
    world.apply(&without);
    assert_eq!(describe(&world.claim("shop-app").join("data")), files);
    without.needs[0].only_for = Some([("app".into(), [].into())].into());
    world.apply(&without);
    assert_eq!(describe(&world.seen(APP)), files);
}

#[test]
fn a_stream_that_is_cut_off_anywhere_is_an_error() {
    let world = World::new();
    world.create(&layout(&[]));
    world.write("/var/lib/app/a/file", "content");
    let mut bytes = Vec::new();
    stream::send(&world.seen(APP), &|_| false, &|_| (), &mut bytes).unwrap();
    for length in 0..bytes.len() - 1 {
        let top = world.claim(&format!("cut-{length}"));
        assert!(
            stream::receive(&mut &bytes[..length], &top, &|_| ()).is_err(),
            "{length}"
        );
    }
}
