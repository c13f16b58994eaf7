use std::collections::BTreeMap;

use pod_spec::native::{Layout, Level};
use serde_json::json;

use super::super::fixture::*;
use super::super::unit_directories::make_directories;
use super::*;

/// A pod with one unit of [`USER`], and the disk as a volume. In the rules, `@` stands for its path.
fn pod(disk: &Disk, level: Level, is_shared: bool, rules: &[&str], settings: &str) -> NativePod {
    let root = disk.root.to_str().unwrap();
    let user = |uid, name| json!({"uid": uid, "group": name, "extraGroups": [], "home": "/var/empty", "homeMode": null, "shell": "/bin/sh"});
    let mut pod: NativePod = serde_json::from_value(json!({
        "hostName": "test",
        "shipped": {},
        "rotations": {},
        "hasSetuid": false,
        "level": level,
        "units": {"app.service": {
            "text": format!("[Service]\nUser=app\nExecStart=/bin/app\n{settings}"),
            "wantedBy": ["multi-user.target"], "requiredBy": [], "upheldBy": [], "aliases": [],
        }},
        "users": {"root": user(0, "root"), "app": user(USER, "app")},
        "groups": {"root": 0, "app": USER},
        "tmpfiles": Vec::from_iter(rules.iter().map(|it| it.replace('@', root))),
        "files": pod_spec::Files::default(),
    }))
    .unwrap();
    pod.files.volumes.push(Volume {
        name: "disk".into(),
        path: disk.root.clone(),
        sub_path: None,
        shared: is_shared,
        awaits_main: false,
        on_main_claim: false,
    });
    pod
}

/// Applies those path rules of the pod whose paths lie on the disk.
fn start(disk: &Disk, is_shared: bool, rules: &[&str]) -> Result<()> {
    let level = match tree::own_uid() {
        0 => Level::Baseline,
        _ => Level::Restricted,
    };
    let pod = &pod(disk, level, is_shared, rules, "");
    let path_rules = &PathRules::of(pod, &Layout::of(pod));
    assert_eq!(path_rules.problems, []);
    let maker = Maker {
        pod,
        path_rules,
        is_preparer: false,
    };
    let mut on_disk = path_rules
        .list
        .iter()
        .filter(|it| it.path.starts_with(&disk.root));
    on_disk.try_for_each(|it| maker.make(it))
}

const EACH_STORAGE: [(Actor, u32); 5] = [
    (Actor::Root, USER),
    (Actor::User, USER),
    (Actor::SquashedRoot, USER),
    (Actor::RootOfOneOwner, ONE_OWNER),
    (Actor::UserOfOneOwner, ONE_OWNER),
];

#[test]
fn the_rules_give_the_same_tree_on_each_kind_of_storage_after_a_kill_at_any_step() {
    let rules = [
        "d @/deep/home 0700 app app",
        "d @/deep/home/sub 0750 app app",
        "f @/deep/home/sub/settings 0640 app app - text",
        "L+ @/deep/home/link - - - - sub",
        "C @/deep/home/copy - app app - @/app",
        "Z @/deep/home/sub/s* 0400 app app",
    ];
    for (actor, uid) in EACH_STORAGE.into_iter().filter(|_| has_root()) {
        let owner = (uid, uid);
        let is_done = |disk: &Disk| {
            assert_eq!(disk.access("deep/home"), (owner, 0o700));
            assert_eq!(disk.access("deep/home/sub"), (owner, 0o750));
            assert_eq!(disk.access("deep/home/sub/settings"), (owner, 0o400));
            assert_eq!(
                fs::read(disk.path("deep/home/link/settings")).unwrap(),
                b"text"
            );
            assert_eq!(disk.list("deep/home/copy"), disk.list("app"));
            assert_eq!(disk.list("deep/home").len(), 4 + disk.list("app").len());
        };
        let work = |disk: &Disk| start(disk, false, &rules);
        kill_at_every_step(actor, || Disk::with_app(owner), work, |_| {}, is_done);
    }
}

#[test]
fn a_second_replica_destroys_nothing_that_the_first_may_have_open() {
    let rules = [
        "D @/app 0700 app app",
        "R @/app/sub",
        "r @/app/second",
        "f+ @/app/private 0600 app app",
        "L+ @/app/program - - - - sub",
    ];
    for (actor, uid) in EACH_STORAGE.into_iter().filter(|_| has_root()) {
        let disk = Disk::with_app((uid, uid));
        let before = (disk.list("app"), disk.inodes("app"));
        actor.run(|| start(&disk, true, &rules)).unwrap();
        assert_eq!((disk.list("app"), disk.inodes("app")), before, "{actor:?}");

        actor.run(|| start(&disk, false, &rules)).unwrap();
        let left = [("", ""), ("private", ""), ("program", "sub")];
        assert_eq!(
            disk.contents("app"),
            left.map(|(a, b)| (a.into(), b.into()))
        );
    }
}

#[test]
fn the_start_of_a_unit_hands_its_directory_over_after_a_kill_at_any_step() {
    let start_unit = |disk: &Disk| {
        let pod = pod(
            disk,
            Level::Baseline,
            false,
            &[],
            "StateDirectory=app\nStateDirectoryMode=0700",
        );
        let mut layout = Layout::of(&pod);
        for unit in layout.units.values_mut() {
            if let systemd_unit::Body::Service(service) = &mut unit.body {
                // This leads from /var/lib to the disk.
                service.directories[0].name = format!("../..{}", disk.path("app").display());
            }
        }
        make_directories(&pod, &layout, &layout.containers[0])
    };
    let lent = |mut all: BTreeMap<String, Entry>| {
        for it in all.values_mut() {
            (it.owner.1, it.mode) = (USER, it.mode | (it.mode & 0o700) >> 3);
        }
        all
    };
    if has_root() {
        let app = |uid| Disk::with_app((uid, uid));
        for (actor, uid, wanted) in [
            (Actor::Root, OTHER, app(USER).list("app")),
            (Actor::RootOfOneOwner, ONE_OWNER, app(ONE_OWNER).list("app")),
            (Actor::SquashedRoot, USER, app(USER).list("app")),
            (Actor::SquashedRoot, OTHER, lent(app(OTHER).list("app"))),
        ] {
            let is_whole = |disk: &Disk| assert_eq!(disk.contents(""), app(uid).contents(""));
            let is_done = |disk: &Disk| assert_eq!(disk.list("app"), wanted);
            kill_at_every_step(actor, || app(uid), start_unit, is_whole, is_done);
        }
    }
}
