//! The groups of system calls, against those of the real systemd.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use systemd_unit::system_calls_of;

/// Our table is that of systemd 262, and Debian's has not yet moved this call to `@file-system`.
const MOVED: &str = "open_tree";

fn expand<'a>(groups: &BTreeMap<&str, Vec<&'a str>>, word: &'a str) -> BTreeSet<&'a str> {
    match groups.get(word) {
        Some(members) => members.iter().flat_map(|it| expand(groups, it)).collect(),
        None => [word].into(),
    }
}

#[test]
#[ignore = "cluster tier"]
fn the_groups_are_those_of_systemd_analyze() {
    let root = std::env::var("POD_ROLES_TOOLS").unwrap() + "/debian-root";
    let libraries = format!("{root}/usr/lib/x86_64-linux-gnu");
    let output = Command::new(format!("{libraries}/ld-linux-x86-64.so.2"))
        .arg("--library-path")
        .arg(format!("{libraries}:{libraries}/systemd"))
        .args([&format!("{root}/usr/bin/systemd-analyze"), "syscall-filter"])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let mut groups = BTreeMap::new();
    for block in text.split("\n\n").filter(|it| it.starts_with('@')) {
        let mut words = block
            .lines()
            .map(str::trim)
            .filter(|it| !it.starts_with('#'));
        groups.insert(words.next().unwrap(), words.collect());
    }
    assert!(groups.len() >= 30, "{text}");
    let known = expand(&groups, "@known");
    for group in groups.keys() {
        let (mut ours, mut theirs) = (system_calls_of(group), expand(&groups, group));
        ours.retain(|it| known.contains(it) && *it != MOVED);
        theirs.retain(|it| known.contains(it) && *it != MOVED);
        assert_eq!(ours, theirs, "{group}");
    }
}
