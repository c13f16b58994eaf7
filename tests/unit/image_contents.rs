//! What an image holds.

use crate::support::images;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::common::Run;
use crate::support::images::fake_store::FakeStore;
use serde_json::json;

fn name_of(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes()[1..].into()
}

#[test]
fn any_user_can_enter_the_store_and_write_to_tmp() {
    let mut store = FakeStore::new();
    let file = store.add_file("a-1", 20_000);
    store.add_file("b", 10);
    let mut layers = store.build("out").entries();
    let top = layers.pop().unwrap();
    assert_eq!(top[&b"tmp/"[..]].header.mode().unwrap(), 0o1777);
    assert_eq!(layers.len(), 2);
    for layer in layers {
        for parent in file.ancestors().skip(1).take(2) {
            let entry = &layer[&name_of(&parent.join(""))];
            assert_eq!(entry.header.mode().unwrap(), 0o755);
        }
    }
}

#[test]
fn awkward_names_and_link_targets_keep_their_bytes() {
    let mut store = FakeStore::new();
    let root = store.register("awkward-1", 1 << 20);
    images::awkward_tree(&root);
    let layer = store.build("out").entries().remove(0);
    let mut pending = vec![root];
    while let Some(path) = pending.pop() {
        if let Ok(target) = fs::read_link(&path) {
            assert_eq!(layer[&name_of(&path)].data, target.as_os_str().as_bytes());
        } else if path.is_dir() {
            assert!(layer.contains_key(&name_of(&path.join(""))));
            pending.extend(images::listing(&path));
        } else {
            let entry = &layer[&name_of(&path)];
            assert_eq!(entry.data, fs::read(&path).unwrap());
            let mode = if path.ends_with("program") {
                0o555
            } else {
                0o444
            };
            assert_eq!(entry.header.mode().unwrap(), mode);
        }
    }
}

#[test]
fn threads_times_modes_and_hard_links_do_not_change_the_digest() {
    let mut store = FakeStore::new();
    for n in 0..12 {
        store.add_file(&format!("p{n}-1"), 20_000 + n);
    }
    let root = store.register("twins-1", 40_000);
    let fill = |order: [&str; 3]| {
        fs::create_dir(&root).unwrap();
        for name in order {
            fs::write(root.join(name), "twin").unwrap();
        }
    };
    for compression in ["zstd", "gzip"] {
        store.attributes["compression"] = json!(compression);
        let build = |threads: &str| {
            let output = format!("{compression}{threads}");
            Run::of(store.command(&output).env("NIX_BUILD_CORES", threads)).exits(0);
            fs::remove_dir_all(&root).unwrap();
            store.layout(&output)
        };
        fill(["a", "b", "c"]);
        let first = build("1");

        fill(["c", "b", "a"]);
        fs::remove_file(root.join("b")).unwrap();
        fs::hard_link(root.join("a"), root.join("b")).unwrap();
        let file = File::open(root.join("c")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        file.set_permissions(Permissions::from_mode(0o600)).unwrap();
        assert_eq!(build("7").index(), first.index());

        assert_eq!(first.config()["created"], "1970-01-01T00:00:01Z");
        let entries = first.entries().into_iter().flatten();
        entries.for_each(|(_, entry)| assert_eq!(entry.header.mtime().unwrap(), 1));
        assert!(
            first.layers()[0]["mediaType"]
                .to_string()
                .contains(compression)
        );
    }
}

#[test]
fn three_hundred_packages_fit_in_a_hundred_layers() {
    let mut store = FakeStore::new();
    let paths: Vec<_> = (0..300)
        .map(|n| store.register(&format!("p{n}-1"), 1 << (n % 30)))
        .collect();
    paths.iter().for_each(|path| fs::write(path, "").unwrap());
    let layers = store.build("out").entries();
    assert!((90..=100).contains(&layers.len()), "{}", layers.len());
    for path in paths {
        let holders = layers.iter().filter(|l| l.contains_key(&name_of(&path)));
        assert_eq!(holders.count(), 1);
    }
}

#[test]
fn the_settings_give_the_top_layer_and_the_config() {
    let mut store = FakeStore::new();
    let config =
        json!({ "Entrypoint": ["/bin/x"], "User": "7:8", "ExposedPorts": { "80/tcp": {} } });
    store.attributes["architecture"] = json!("armv7l-linux");
    store.attributes["settings"] = json!({ "config": config, "contents": [
        { "path": "/var/run", "symlink": "../run" },
        { "path": "/home/a b/ü", "text": "${x}\r\n", "mode": "0400" },
        { "path": "/home/a b/", "directory": true, "mode": "0700", "uid": 3_000_000, "gid": 8 },
    ] });
    let layout = store.build("out");
    assert_eq!(layout.config()["config"], config);
    assert_eq!(
        layout.index()["manifests"][0]["platform"],
        json!({ "os": "linux", "architecture": "arm", "variant": "v7" })
    );
    assert_eq!(layout.config()["architecture"], "arm");
    let top: Vec<_> = layout
        .entries()
        .remove(0)
        .into_iter()
        .map(|(name, entry)| {
            let [name, data] = [name, entry.data].map(|bytes| String::from_utf8(bytes).unwrap());
            let (uid, gid) = (entry.header.uid().unwrap(), entry.header.gid().unwrap());
            format!(
                "{name}|{:o}|{uid}:{gid}|{data}",
                entry.header.mode().unwrap()
            )
        })
        .collect();
    let expected = [
        "home/|755|0:0|",
        "home/a b/|700|3000000:8|",
        "home/a b/ü|400|0:0|${x}\r\n",
        "tmp/|1777|0:0|",
        "var/|755|0:0|",
        "var/run|777|0:0|../run",
    ];
    assert_eq!(top, expected);
}

#[test]
fn wrong_settings_are_refused_by_name() {
    let mut store = FakeStore::new();
    let file = |path| json!({ "path": path, "text": "" });
    for (contents, cause) in [
        (json!([file("etc")]), "must be absolute"),
        (json!([file("/")]), "below `/`"),
        (json!([file("/a/../b")]), "cannot add /a/../b"),
        (json!([file("/a"), file("//a/")]), "given twice"),
        (json!([file("/a/b"), file("/a")]), "/a is not a directory"),
        (json!([file("/.wh.nix")]), "deletes a file"),
        (json!([file("/a\0b")]), "NUL"),
        (json!([{ "path": "/a" }]), "exactly one of"),
        (json!([{ "path": "/a", "text": "", "mode": "rw" }]), "`rw`"),
        (json!([{ "path": "/a", "txt": "" }]), "`txt`"),
    ] {
        store.attributes["settings"] = json!({ "contents": contents });
        store.assert_refuses("out", cause);
    }
    store.attributes["settings"] = json!({ "config": { "EntryPoint": [] } });
    store.assert_refuses("out", "`EntryPoint`");
    store.attributes["settings"] = json!({});
    store.attributes["architecture"] = json!("aarch64-darwin");
    store.assert_refuses("out", "`aarch64-darwin` is no architecture");
    assert!(!store.layout("out").0.exists());
}

#[test]
fn a_file_that_no_image_can_hold_is_refused() {
    let mut store = FakeStore::new();
    let root = store.register("a-1", 1);
    store.assert_refuses("out", &format!("cannot add {}", root.display()));
    fs::create_dir(&root).unwrap();
    fs::write(root.join(".wh.x"), "").unwrap();
    store.assert_refuses("out", ".wh.x to the image");
    fs::remove_file(root.join(".wh.x")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, root.join("pipe"), 0o600.into()).unwrap();
    store.assert_refuses("out", "pipe to the image: it is not a file");
}

#[test]
fn the_builder_refuses_a_document_that_pod_init_could_not_run() {
    let document = json!({
        "pod": "main",
        "ports": [{ "port": 80, "protocol": "TCP" }],
        "service": null,
        "exempt": [],
        "agents": {},
        "links": pod_spec::Links::default(),
        "kind": { "systemd": {
            "init": "/init", "systemctl": "/bin/systemctl", "journalctl": "/bin/journalctl", "units": [],
            "files": { "state": false, "volumes": [], "secrets": [] },
            "ids": { "users": {}, "groups": {} }, "passwordFiles": "/etc", "secretInstallers": [], "written": [],
        } },
    });
    let mut store = FakeStore::new();
    let hold = |store: &mut FakeStore, document: &serde_json::Value| {
        let entry = json!({ "path": "/pod-roles/main.json", "text": document.to_string() });
        store.attributes["settings"]["contents"] = json!([entry]);
    };
    hold(&mut store, &document);
    store.build("sound");

    let absent = "/nix/store/00000000000000000000000000000000-system/init";
    for (parent, field, value, cause) in [
        ("", "colour", Some(json!(1)), "unknown field `colour`"),
        (
            "/kind/systemd",
            "unit",
            Some(json!([])),
            "unknown field `unit`",
        ),
        ("/ports/0", "port", Some(json!(65536)), "`65536`"),
        ("/ports/0", "port", Some(json!(0)), "the port 0"),
        ("/ports/0", "protocol", Some(json!("tcp")), "`tcp`"),
        ("/kind/systemd", "init", None, "missing field `init`"),
        (
            "/kind/systemd",
            "init",
            Some(json!(absent)),
            "init is not a file",
        ),
        (
            "",
            "pod",
            Some(json!("worker")),
            "describes the pod `worker`",
        ),
    ] {
        let mut wrong = document.clone();
        let fields = wrong.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Some(value) => fields.insert(field.into(), value),
            None => fields.remove(field),
        };
        hold(&mut store, &wrong);
        store.assert_refuses("wrong", cause);
        assert!(!store.layout("wrong").0.exists());
    }
}
