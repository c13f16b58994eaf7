//! Holds the reader of unit files against `systemd-analyze`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::node::units::{Name, NodeUnit, Relation, UnitOrigin, Units, words};

type Dump = Vec<(String, String)>;

/// What systemd has loaded for each of `names`, by the unit's real name.
fn dumps(directory: &Path, names: &[&str]) -> BTreeMap<String, Dump> {
    let mut command = Command::new("systemd-analyze");
    command
        .args(["verify", "--man=no", "--generators=no", "--"])
        .args(names);
    command
        .env("SYSTEMD_UNIT_PATH", directory)
        .env("SYSTEMD_LOG_LEVEL", "debug");
    let output = String::from_utf8_lossy(&command.output().unwrap().stdout).replace('→', "->");
    let dump = |text: &str| {
        let (name, rest) = text.split_once(":\n").unwrap();
        let pairs = rest
            .lines()
            .filter_map(|line| line.trim_start().split_once(": "));
        (
            name.to_owned(),
            pairs
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    };
    output.split("-> Unit ").skip(1).map(dump).collect()
}

fn values<'a>(dump: &'a Dump, key: &'a str) -> impl Iterator<Item = &'a str> {
    dump.iter()
        .filter(move |pair| pair.0 == key)
        .map(|pair| pair.1.as_str())
}

/// Dependencies that systemd derives from settings such as `PrivateTmp=`, and marks like written ones.
fn is_derived(name: &str) -> bool {
    let known = "dbus.socket systemd-journald.socket systemd-tmpfiles-setup.service systemd-remount-fs.service systemd-vconsole-setup.service";
    ["slice", "mount", "device"].contains(&Name::new(name).kind)
        || known.split(' ').any(|unit| unit == name)
}

fn compare(units: &Units, unit: &NodeUnit, dump: &Dump) {
    let name = &unit.name;
    let same = |what: &str, mut ours: Vec<String>| {
        let mut theirs = values(dump, what).collect::<Vec<_>>();
        theirs.sort();
        ours.sort();
        assert_eq!(ours, theirs, "{what} of {name}");
    };
    for relation in [
        Relation::Requires,
        Relation::Requisite,
        Relation::Wants,
        Relation::BindsTo,
        Relation::After,
    ] {
        let key = &format!("{relation:?}");
        let real = |name: &str| match units.get(name) {
            Some(unit) if Name::new(&unit.name).instance != Some("") => unit.name.clone(),
            _ => name.to_owned(),
        };
        let written = values(dump, key).filter(|value| value.contains("origin-file"));
        let mut theirs: BTreeSet<_> = written
            .map(|value| value.split(' ').next().unwrap().to_owned())
            .collect();
        let ours: BTreeSet<_> = unit.related(&[relation]).map(real).collect();
        theirs.retain(|name| ours.contains(name) || !is_derived(name));
        assert_eq!(ours, theirs, "{key} of {name}");
    }
    same(
        "Environment",
        unit.environment()
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect(),
    );
    same("EnvironmentFile", unit.values("EnvironmentFile"));
    for key in [
        "StateDirectory",
        "RuntimeDirectory",
        "CacheDirectory",
        "ListenStream",
        "ListenDatagram",
    ] {
        same(
            key,
            unit.list(key)
                .into_iter()
                .map(|value| value.replace("/var/run/", "/run/"))
                .collect(),
        );
    }
    if Name::new(name).instance.is_none() {
        same("Alias", units.aliases_of(unit).map(String::from).collect());
    }
    let conditions = unit.values("ConditionEnvironment");
    same(
        "ConditionEnvironment",
        conditions
            .iter()
            .map(|value| format!("{value} untested"))
            .collect(),
    );
    if let Some(started) = values(dump, "Triggers").find(|_| unit.kind() != "automount") {
        let ours = unit
            .triggers()
            .map(|name| units.get(&name).map_or(name, |unit| unit.name.clone()));
        assert_eq!(
            ours.as_deref(),
            started.split(' ').next(),
            "what {name} starts"
        );
    }
    if unit.kind() == "service" {
        let unquote = |line: &str| words(&line.replace("\\$", "$").replace("\\`", "`"));
        let theirs: BTreeSet<_> = values(dump, "Command Line").map(unquote).collect();
        // With the prefix `@`, systemd shows the arguments without the program.
        let shown =
            |words: Vec<String>| words[usize::from(theirs.contains(&words[1..]))..].to_vec();
        let ours: BTreeSet<_> = unit.commands().into_iter().map(shown).collect();
        assert_eq!(ours, theirs, "commands of {name}");
    }
}

/// Compares each unit that has a file, and returns how many there were.
fn compare_all(directory: &Path) -> usize {
    let units = super::read_directory(directory).unwrap();
    let is_loadable = |unit: &&NodeUnit| {
        unit.origin != UnitOrigin::Missing && Name::new(&unit.name).instance != Some("")
    };
    let names: Vec<_> = units
        .iter()
        .filter(is_loadable)
        .map(|unit| &*unit.name)
        .collect();
    let dumps = dumps(directory, &names);
    for name in &names {
        let dump = dumps
            .get(*name)
            .unwrap_or_else(|| panic!("systemd does not load {name}"));
        compare(&units, units.get(name).unwrap(), dump);
    }
    names.len()
}

#[test]
#[ignore = "nix tier"]
fn debians_units_read_as_systemd_reads_them() {
    let count = compare_all(Path::new("/usr/lib/systemd/system"));
    println!("compared {count} units");
    assert!(count > 100, "only {count} units");
}

#[test]
#[ignore = "nix tier"]
fn awkward_units_read_as_systemd_reads_them() {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join("the units");
    let place = |name: &str| {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    };
    let plain = "[Service]\nExecStart=/bin/true\n";
    for (name, text) in [
        (
            "a-b-c.service",
            "\u{feff}[Unit]\r\nAfter=x.service \\\r\n# note\r\n; note\r\n  y.service\r\nAfter=\r\nConditionEnvironment=A=1\r\n[Service]\r\nBindsTo=wrong.service\r\n Environment = \"A=x y\" 'B=\\x41\\u00e4' C=%N:%p:%j:%% A=z\r\nStateDirectory=one two\r\nEnvironmentFile=-%t/env\r\nExecStart=/bin/echo old\r\n",
        ),
        (
            "a-b-c.service.d/20-reset.conf",
            "[Unit]\nConditionPathExists=\nConditionEnvironment=B=2\n[Service]\nExecStart=\nExecStart=-/bin/echo \"a b\" c'd e' %S\nStateDirectory=\nStateDirectory=three\n",
        ),
        (
            "a-b-c.service.d/ignored.txt",
            "[Unit]\nWants=ignored.service\n",
        ),
        (
            "a-b-c.service.d/.hidden.conf",
            "[Unit]\nWants=ignored.service\n",
        ),
        (
            "a-b-.service.d/30-same.conf",
            "[Service]\nEnvironment=FROM=a-b\n",
        ),
        (
            "a-.service.d/30-same.conf",
            "[Service]\nEnvironment=FROM=a LOST=1\n",
        ),
        (
            "a-.service.d/40-masked.conf",
            "[Service]\nEnvironment=MASKED=1\n",
        ),
        (
            "service.d/10-all.conf",
            "[Service]\nEnvironment=ALL=1 FROM=all\n",
        ),
        (
            "other-name.service.d/50-alias.conf",
            "[Unit]\nRequisite=x.service\n",
        ),
        (
            "job@.service",
            "[Unit]\nBindsTo=helper@%i.service\nWants=helper@.service\n[Service]\nEnvironment=PLAIN=%I FILE=%f\nRuntimeDirectory=job-%i\nExecStart=/bin/echo %i\n",
        ),
        (
            "job@.service.d/a.conf",
            "[Service]\nEnvironment=LEVEL=template\n",
        ),
        (
            "job@two.service.d/a.conf",
            "[Service]\nEnvironment=LEVEL=instance\n",
        ),
        ("helper@.service", plain),
        ("x.service", plain),
        ("y.service", plain),
        ("empty.service", ""),
        ("../elsewhere/far.service", plain),
        (
            "x.socket",
            "[Socket]\nListenDatagram=/run/old\nListenStream=\nListenStream=%t/x.sock\nService=other-name.service\n",
        ),
        (
            "daily.timer",
            "[Timer]\nOnCalendar=daily\nUnit=job@var-lib.service\n",
        ),
        ("all.target", "[Unit]\nDefaultDependencies=no\n"),
        ("all.target.wants/not-a-link.service", plain),
    ] {
        fs::write(place(name), text).unwrap();
    }
    for (name, target) in [
        ("other-name.service", "a-b-c.service"),
        ("linked.service", "../elsewhere/far.service"),
        ("masked.service", "/dev/null"),
        ("a-b-c.service.d/40-masked.conf", "/dev/null"),
        ("all.target.wants/job@one.service", "../job@.service"),
        ("all.target.wants/other-name.service", "../a-b-c.service"),
        ("all.target.wants/y.service", "/dev/null"),
        ("all.target.requires/x.service", "../x.service"),
    ] {
        symlink(target, place(name)).unwrap();
    }
    assert_eq!(compare_all(&directory), 13);
    let units = super::read_directory(&directory).unwrap();
    assert!(units.service("masked").unwrap().masked && units.service("empty").unwrap().masked);
    assert!(dumps(&directory, &["masked.service", "empty.service"]).is_empty());
}
