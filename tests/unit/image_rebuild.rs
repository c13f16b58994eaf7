//! Writing into a directory that is already there.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::images::fake_store::FakeStore;
use crate::support::images::{Background, listing, wait_until};
use rustix::process::Signal;
use serde_json::json;

fn store() -> FakeStore {
    let mut store = FakeStore::new();
    store.add_file("a-1", 50_000);
    store.add_file("b-1", 50_000);
    store.add_file("etc", 100);
    store
}

#[test]
fn a_rebuild_keeps_the_unchanged_layers_and_drops_the_stale_ones() {
    let mut store = store();
    let layout = store.build("out");
    let packages: Vec<_> = layout.layers()[..2]
        .iter()
        .map(|l| layout.path_of(l))
        .collect();
    let inodes = || {
        packages
            .iter()
            .map(|p| p.metadata().unwrap().ino())
            .collect::<Vec<_>>()
    };
    let (before, index) = (inodes(), layout.index());

    store.closure().pop();
    store.add_file("etc", 101);
    store.build("out").assert_whole_and_tidy();
    assert_eq!(inodes(), before);
    assert_ne!(layout.index(), index);
    assert_eq!(layout.index(), store.build("fresh").index());
}

#[test]
fn a_layer_is_not_reused_when_anything_behind_it_differs() {
    let mut store = store();
    let layout = store.build("out");
    let rebuilds_as_new = |store: &FakeStore, fresh| {
        store.build("out").assert_whole_and_tidy();
        assert_eq!(layout.index(), store.build(fresh).index());
    };

    // A build that is not reproducible gives one path other contents.
    fs::write(store.closure()[0]["path"].as_str().unwrap(), "other").unwrap();
    store.closure()[0]["narHash"] = json!(format!("sha256:{}", "f".repeat(64)));
    rebuilds_as_new(&store, "contents");

    store.attributes["compression"] = json!("gzip");
    rebuilds_as_new(&store, "compression");

    fs::remove_file(layout.path_of(&layout.layers()[0])).unwrap();
    fs::write(layout.path_of(&layout.layers()[1]), "cut short").unwrap();
    rebuilds_as_new(&store, "blobs");

    fs::write(layout.path_of(&layout.manifest()["config"]), "{}").unwrap();
    rebuilds_as_new(&store, "config");
}

#[test]
fn a_failed_run_changes_nothing() {
    let mut store = store();
    let layout = store.build("out");
    let index = layout.index();
    store.add_file("c-1", 50_000);
    store.register("missing-1", 20_000);
    store.assert_refuses("out", "missing-1");
    layout.assert_whole_and_tidy();
    assert_eq!(layout.index(), index);

    store.assert_refuses("new", "missing-1");
    assert!(!store.layout("new").0.exists());
}

#[test]
fn a_killed_run_leaves_the_earlier_image_and_the_next_run_tidies_up() {
    let mut store = store();
    let layout = store.build("out");
    let index = layout.index();
    store.add_sparse_file("endless-1", 1 << 40);
    for output in ["out", "first"] {
        let _run = Background(store.command(output).spawn().unwrap());
        let partial = store.layout(output).0.join(".pod-roles-partial");
        wait_until("it writes a layer", || !listing(&partial).is_empty());
    }
    assert_eq!(layout.index(), index);
    assert_eq!(layout.entries().len(), 4);

    store.closure().pop();
    for output in ["out", "first"] {
        store.build(output).assert_whole_and_tidy();
    }
}

#[test]
fn a_signal_leaves_no_temporary_file_and_a_waiting_run_takes_over() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut store = store();
        let layout = store.layout("new/out");
        let mut waiting = store.command("new/out");
        store.add_sparse_file("endless-1", 1 << 40);
        let start_endless = || {
            let run = Background(store.command("new/out").spawn().unwrap());
            let partial = layout.0.join(".pod-roles-partial");
            wait_until("it writes a layer", || !listing(&partial).is_empty());
            run
        };

        start_endless().assert_ends_by(signal);
        assert!(!store.layout("new").0.exists());

        // The first run removes the directory while the second waits for its lock.
        let first = start_endless();
        let mut second = Background(waiting.spawn().unwrap());
        let open_files = format!("/proc/{}/fd", second.0.id());
        wait_until("the second run waits", || {
            let files = listing(open_files.as_ref());
            files
                .iter()
                .any(|file| file.read_link().is_ok_and(|target| target == layout.0))
        });
        first.assert_ends_by(signal);
        assert!(second.0.wait().unwrap().success());
        let index = layout.index();

        start_endless().assert_ends_by(signal);
        layout.assert_whole_and_tidy();
        assert_eq!(layout.index(), index);
    }
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let mut store = store();
    let runs: Vec<_> = (0..4)
        .map(|n| {
            store.add_file(&format!("p{n}-1"), 100_000);
            store.command("out")
        })
        .collect();
    for mut run in runs
        .into_iter()
        .map(|mut run| run.spawn().unwrap())
        .collect::<Vec<_>>()
    {
        assert!(run.wait().unwrap().success());
    }
    store.layout("out").assert_whole_and_tidy();
}

#[test]
fn the_files_of_others_are_left_alone() {
    let store = store();
    let foreign_index = json!({ "schemaVersion": 2, "manifests": [{
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "digest": format!("sha256:{}", "0".repeat(64)),
        "size": 1,
    }] });
    for name in ["notes.txt", "index.json"] {
        let directory = store.layout(name).0;
        fs::create_dir(&directory).unwrap();
        fs::write(directory.join(name), foreign_index.to_string()).unwrap();
        store.assert_refuses(name, "did not write");
        assert_eq!(listing(&directory), [directory.join(name)].into());
    }

    let notes = store.build("out").0.join("blobs/sha256/notes.txt");
    fs::write(&notes, "mine").unwrap();
    store.build("out");
    assert!(notes.exists());
}
