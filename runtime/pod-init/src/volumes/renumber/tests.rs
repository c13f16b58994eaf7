use super::super::fixture::*;
use super::*;

const THIRD: u32 = 2003;

/// The new number of `app` is the old one of `web`, so they cannot change at once.
fn stable() -> StableIds {
    let users: Numbers = [("app".into(), OTHER), ("web".into(), THIRD)].into();
    let groups = users.clone();
    StableIds { users, groups }
}

fn volume(app: u32, web: u32, is_map: bool) -> Disk {
    let disk = Disk::with_app((app, app));
    disk.add("web", (web, app), 0o640)
        .add("nixos/", (0, 0), 0o777);
    let (names, text) = match is_map {
        true => (
            ["uid-map", "gid-map"],
            format!(r#"{{"app":{USER},"web":{OTHER}}}"#),
        ),
        false => (
            ["passwd", "group"],
            format!("app:x:{USER}:\nweb:x:{OTHER}:\n"),
        ),
    };
    for name in names {
        fs::write(disk.path("nixos").join(name), &text).unwrap();
    }
    disk
}

fn has_stable_records(disk: &Disk) {
    assert_eq!(Record::of_users(&disk.root).read().unwrap(), stable().users);
    assert_eq!(
        Record::of_groups(&disk.root).read().unwrap(),
        stable().groups
    );
    assert!(disk.path(MARK).exists());
}

#[test]
fn each_file_gets_its_owners_stable_number_after_a_kill_at_any_step() {
    for is_map in [true, false].into_iter().filter(|_| has_root()) {
        let wanted = volume(OTHER, THIRD, is_map);
        kill_at_every_step(
            Actor::Root,
            || volume(USER, OTHER, is_map),
            |disk| renumber(&disk.root, &stable()),
            |disk| assert_eq!(disk.contents("app"), wanted.contents("app")),
            |disk| {
                assert_eq!(disk.list("app"), wanted.list("app"));
                assert_eq!(disk.list("web"), wanted.list("web"));
                has_stable_records(disk);
            },
        );
    }
}

#[test]
fn on_a_share_with_one_owner_only_the_records_change() {
    if has_root() {
        let disk = volume(ONE_OWNER, ONE_OWNER, true);
        let before = disk.list("app");
        Actor::RootOfOneOwner
            .run(|| renumber(&disk.root, &stable()))
            .unwrap();
        assert_eq!(disk.list("app"), before);
        has_stable_records(&disk);
    }
}

#[test]
fn a_squashed_root_refuses_before_any_change() {
    if has_root() {
        let disk = volume(USER, OTHER, true);
        let before = disk.list("");
        let error = Actor::SquashedRoot
            .run(|| renumber(&disk.root, &stable()))
            .unwrap_err();
        assert!(error.to_string().contains("no_root_squash"), "{error}");
        assert_eq!(disk.list(""), before);
    }
}
