//! Huge files, huge closures and a full disk.

use crate::support::images;
use std::fs;

use crate::support::images::fake_store::FakeStore;
use crate::support::images::shell;
use serde_json::json;

/// Builds with as many threads as the program will use.
fn assert_builds_in_200_mib(store: &FakeStore) {
    let line = format!(
        "NIX_BUILD_CORES=256 NIX_ATTRS_JSON_FILE={} /usr/bin/time -f %M pod-roles image --derivation",
        store.attributes_for("out").display()
    );
    let kib = shell(store.directory.path(), &line).exits(0).stderr;
    assert!(kib.trim().parse::<u32>().unwrap() < 200 << 10, "{kib} KiB");
}

#[test]
#[ignore = "nix tier"]
fn a_file_over_8_gib_keeps_its_size_in_bounded_memory() {
    let size = (8 << 30) + 1;
    let mut store = FakeStore::new();
    store.add_sparse_file("huge-1", size);
    assert_builds_in_200_mib(&store);
    let layout = store.layout("out");
    let line = format!(
        "tar --zstd -tvf {}",
        layout.path_of(&layout.layers()[0]).display()
    );
    let listing = shell(&layout.0, &line).exits(0).stdout;
    assert!(listing.contains(&format!(" {size} ")), "{listing}");
}

#[test]
#[ignore = "nix tier"]
fn a_closure_of_20_000_paths_builds_in_bounded_memory() {
    let mut store = FakeStore::new();
    let mut paths = Vec::new();
    for n in 0..20_000 {
        let path = store.register(&format!("p{n}-1"), 20_000);
        fs::write(&path, "").unwrap();
        store.closure()[n]["references"] = json!(paths[n.saturating_sub(10)..]);
        paths.push(path);
    }
    let noise = images::noise("", 4 << 20);
    for n in 0..32 {
        fs::write(store.register(&format!("large{n}-1"), 4 << 20), &noise).unwrap();
    }
    assert_builds_in_200_mib(&store);
}

#[test]
#[ignore = "nix tier"]
fn a_full_disk_leaves_the_earlier_image_whole() {
    let mut store = FakeStore::new();
    store.add_file("a-1", 300_000);
    let fits = store.attributes_for("disk/out");
    store.add_file("b-1", 900_000);
    let too_large = store.attributes_for("disk/out");
    let script = format!(
        "mkdir disk; mount -t tmpfs -o size=1m none disk
        NIX_ATTRS_JSON_FILE={} pod-roles image --derivation; cp -r disk/out before
        NIX_ATTRS_JSON_FILE={} pod-roles image --derivation || cp -r disk/out after",
        fits.display(),
        too_large.display()
    );
    let line = format!("unshare --map-root-user --mount sh -ec '{script}'; diff -r before after");
    let stderr = shell(store.directory.path(), &line).exits(0).stderr;
    assert!(stderr.contains("No space left on device"), "{stderr}");
    store.layout("after").assert_whole_and_tidy();
}
