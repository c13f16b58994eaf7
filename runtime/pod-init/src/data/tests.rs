use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pod_spec::stream::{self as wire, Header, Kind};

use super::replace::{Import, finish, is_ours, is_unfinished};
use crate::kill;
use crate::volumes::{stream, tree};

type Files = BTreeMap<String, String>;

fn files(pairs: &[(&str, &str)]) -> Files {
    pairs
        .iter()
        .map(|&(path, text)| (path.into(), text.into()))
        .collect()
}

fn write(top: &Path, files: &Files) {
    for (path, text) in files {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), text).unwrap();
    }
}

fn read(top: &Path, skip: fn(&Path) -> bool) -> Files {
    let mut found = Files::new();
    let mut note = |path: &Path, it: &fs::Metadata| {
        if it.is_file() {
            let name = path.strip_prefix(top)?.display().to_string();
            found.insert(name, fs::read_to_string(path)?);
        }
        Ok(())
    };
    tree::walk(top, &top.metadata().unwrap(), &|it, _| skip(it), &mut note).unwrap();
    found
}

fn import(top: &Path, partial: &[&str], new: &Files, may_replace: bool) -> Result<()> {
    let mut import = Import::begin(top, vec![top.join("a/mounted")])?;
    import.stage(|it| {
        write(it, new);
        Ok(partial.iter().map(PathBuf::from).collect())
    })?;
    import.check(may_replace)?;
    import.commit()
}

#[test]
fn a_kill_at_any_step_leaves_the_old_files_or_the_new() {
    let kept = ("a/mounted/file", "of another part");
    let old = files(&[("a/same", "old"), ("b/gone", "old"), ("c", "old"), kept]);
    let new = files(&[
        ("a/same", "new"),
        ("c/now-a-directory", "new"),
        ("d", "new"),
    ]);
    let after = Files::from_iter(new.clone().into_iter().chain(files(&[kept])));
    let mut outcomes = Vec::new();
    for points in 0.. {
        let directory = tempfile::tempdir().unwrap();
        let top = directory.path();
        write(top, &old);
        let is_done = kill::after(points, || import(top, &[], &new, true).unwrap()).is_some();
        // This is when a unit may start.
        assert!(is_unfinished(top) || [&old, &after].contains(&&read(top, is_ours)));
        // The runner may be killed too.
        kill::after(points % 11, || finish(top).unwrap());
        finish(top).unwrap();
        let found = read(top, |_| false);
        assert!(found == old || found == after, "{points}: {found:?}");
        outcomes.push(found == after);
        if is_done {
            break;
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes, [false, true]);
}

#[test]
fn data_is_replaced_only_on_request() {
    let directory = tempfile::tempdir().unwrap();
    let (top, old) = (directory.path(), files(&[("a/file", "old")]));
    write(top, &old);
    let error = import(top, &[], &files(&[("b", "new")]), false).unwrap_err();
    assert!(error.to_string().contains("--replace"), "{error}");
    assert_eq!(read(top, |_| false), old);
}

#[test]
fn an_archive_of_one_subdirectory_replaces_only_that() {
    let directory = tempfile::tempdir().unwrap();
    let (top, stays) = (
        directory.path(),
        [("database", "old"), ("media/2025/a", "old")],
    );
    write(
        top,
        &files(&[stays[0], stays[1], ("media/2026/gone", "old")]),
    );
    let (new, partial) = (("media/2026/b", "new"), ["", "media"]);
    assert!(import(top, &partial, &files(&[new]), false).is_err());
    import(top, &partial, &files(&[new]), true).unwrap();
    import(top, &[""], &files(&[("more", "new")]), false).unwrap();
    assert_eq!(
        read(top, |_| false),
        files(&[stays[0], stays[1], new, ("more", "new")])
    );
}

#[test]
fn no_entry_of_a_stream_lands_outside_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    let outside = directory.path().join("outside");
    write(&outside, &files(&[("secret", "kept")]));
    let link = || ("link", Kind::Link(outside.clone().into()));
    let ids = [tree::own_uid(), rustix::process::getegid().as_raw()];
    let receive = |name: &str, entries: Vec<(&str, Kind)>| {
        let mut bytes = Vec::new();
        for (path, kind) in entries {
            let header = Header {
                path: path.into(),
                kind,
                access: [ids[0], ids[1], 0o700],
                names: Default::default(),
                time: [0, 0],
                attributes: Vec::new(),
            };
            wire::write(&mut bytes, Some(&header)).unwrap();
        }
        wire::write(&mut bytes, None).unwrap();
        stream::receive(&mut &bytes[..], &directory.path().join(name), &|_| ()).is_ok()
    };
    assert!(receive(
        "fine",
        vec![link(), ("implied/file", Kind::Regular(0))]
    ));
    assert!(!receive("up", vec![("../outside/file", Kind::Regular(0))]));
    assert!(!receive(
        "through",
        vec![link(), ("link/file", Kind::Regular(0))]
    ));
    assert!(!receive(
        "hard",
        vec![link(), ("name", Kind::HardLink("link/secret".into()))]
    ));
    assert_eq!(read(&outside, |_| false), files(&[("secret", "kept")]));
}
