//! The differential test: the same units under real systemd and as native containers.
//!
//! A case is a file in `tests/data/units` whose parts each begin with `=== NAME`. A part is a unit,
//! a file by its absolute path, the script `drive`, or the trace that is `expected` of both runtimes.

mod calendar;
mod system_calls;

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use pod_spec::native::Layout;
use pod_spec::{Document, Kind};
use serde_json::{Value, json};
use systemd_unit::syntax::assignments;
use tempfile::TempDir;

use crate::support::pod::document;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests");

const PASSWD: &str = "root:x:0:0::/root:/bin/bash
alice:x:1001:1001::/home/alice:/bin/bash
bob:x:1002:1002::/var/empty:/usr/sbin/nologin
";
const GROUP: &str = "root:x:0:\nalice:x:1001:\nbob:x:1002:\nstaff:x:50:alice\nextra:x:60:\n";

/// The part of a boot that systemd needs. A native pod has these targets built in.
const TARGETS: [(&str, &str); 7] = [
    (
        "multi-user.target",
        "Requires=basic.target\nAfter=basic.target",
    ),
    (
        "basic.target",
        "Wants=sockets.target timers.target paths.target\nRequires=sysinit.target\n\
         After=sysinit.target sockets.target paths.target",
    ),
    ("sysinit.target", "DefaultDependencies=no"),
    ("sockets.target", ""),
    ("timers.target", "DefaultDependencies=no"),
    ("paths.target", ""),
    ("shutdown.target", "DefaultDependencies=no"),
];

struct Case {
    directory: TempDir,
    expected: String,
}

impl Case {
    fn read(name: &str) -> Self {
        let text = fs::read_to_string(format!("{TESTS}/data/units/{name}.txt")).unwrap();
        let mut case = Self {
            directory: TempDir::new().unwrap(),
            expected: String::new(),
        };
        case.write("etc/passwd", PASSWD);
        case.write("etc/group", GROUP);
        for (name, text) in TARGETS {
            case.write(&format!("units/{name}"), &format!("[Unit]\n{text}\n"));
        }
        symlink("multi-user.target", case.path("units/default.target")).unwrap();

        let mut units = BTreeMap::new();
        for part in text.split("\n=== ").skip(1) {
            let (name, text) = part.split_once('\n').unwrap_or((part, ""));
            let text = format!("{}\n", text.trim_end());
            match name {
                "expected" => case.expected = text,
                "drive" => case.write(name, &text),
                _ if name.starts_with('/') => case.write(&name[1..], &text),
                _ => drop(units.insert(name, case.add_unit(name, &text))),
            }
        }
        case.describe(json!(units));
        case
    }

    fn path(&self, file: &str) -> PathBuf {
        let path = self.directory.path().join("files").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        fs::set_permissions(self.path(file), Permissions::from_mode(mode)).unwrap();
    }

    /// Installs the unit for systemd, and returns its entry in the pod's document.
    fn add_unit(&self, name: &str, text: &str) -> Value {
        self.write(&format!("units/{name}"), text);
        let mut wanted_by = Vec::new();
        for it in assignments(text)
            .into_iter()
            .filter(|it| it.key == "WantedBy")
        {
            let link = self.path(&format!("units/{}.wants/{name}", it.value));
            symlink(format!("../{name}"), link).unwrap();
            wanted_by.push(it.value);
        }
        json!({ "text": text, "wantedBy": wanted_by, "requiredBy": [], "upheldBy": [], "aliases": [] })
    }

    /// Writes the pod's document, and the ids with which each container starts.
    fn describe(&self, units: Value) {
        let user = |uid, group, extra: &[&str], home, shell| json!({ "uid": uid, "group": group, "extraGroups": extra, "home": home, "homeMode": null, "shell": shell });
        let native = json!({
            "hostName": "node",
            "shipped": {},
            "rotations": {},
            "hasSetuid": false,
            "level": "baseline",
            "units": units,
            "users": {
                "root": user(0, "root", &[], "/root", "/bin/bash"),
                "alice": user(1001, "alice", &["staff"], "/home/alice", "/bin/bash"),
                "bob": user(1002, "bob", &[], "/var/empty", "/usr/sbin/nologin"),
            },
            "groups": { "root": 0, "alice": 1001, "bob": 1002, "staff": 50, "extra": 60 },
            "tmpfiles": [],
            "files": { "state": false, "volumes": [], "secrets": [] },
        });
        let text = document("main", json!({ "native": native })).to_string();
        self.write("pod-roles/main.json", &text);
        let Kind::Native(pod) = Document::parse(text.as_bytes()).unwrap().kind else {
            unreachable!();
        };
        let layout = Layout::of(&pod);
        assert_eq!(layout.problems, []);
        let mut lines = String::new();
        for container in &layout.containers {
            let groups = container.identity.groups.iter().chain([&container.gid]);
            let mut groups: Vec<_> = groups.map(u32::to_string).collect();
            groups.sort();
            groups.dedup();
            let (name, uid, gid) = (&container.name, container.uid, container.gid);
            lines += &format!("{name} {uid} {gid} {}\n", groups.join(","));
        }
        self.write("containers", &lines);
    }

    #[track_caller]
    fn runs_as_expected(&self, runtime: &str) {
        let mut boot = Command::new(Path::new(TESTS).join("pod-init/cluster/units/boot"));
        boot.arg(runtime).arg(self.directory.path());
        let output = boot.arg(env!("CARGO_BIN_EXE_pod-init")).output().unwrap();
        let trace = String::from_utf8_lossy(&output.stdout);
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && trace == self.expected,
            "{runtime}: {}\n--- log\n{log}--- trace\n{trace}--- expected\n{}",
            output.status,
            self.expected
        );
    }
}

macro_rules! cases {
    ($runtimes:expr; $($name:ident),* $(,)?) => {$(
        #[test]
        #[ignore = "cluster tier"]
        fn $name() {
            let case = Case::read(stringify!($name));
            for runtime in $runtimes {
                case.runs_as_expected(runtime);
            }
        }
    )*};
}

cases! {
    ["systemd", "native"];
    arguments,
    environment,
    identity,
    steps,
    types,
    restarts,
    signals,
    order,
    dependencies,
    conditions,
    timers,
    sockets,
    paths,
    systemctl,
    access,
    tools,
    sandbox_calls,
    sandbox_files,
    sandbox_network,
    neighbours,
}

// These are about containers, so systemd has no part in them.
cases! {
    ["native"];
    containers,
    closed,
}
