use super::super::fixture::*;
use super::*;

const MAPPED_TO_ONE: [Actor; 2] = [Actor::RootOfOneOwner, Actor::UserOfOneOwner];

fn copy(disk: &Disk) -> Result<()> {
    let (from, to) = (disk.path("app"), disk.path("copy"));
    remove(&to)?;
    Copier::default().tree(&from, &status(&from)?, &to)
}

fn copies_after_any_kill(actor: Actor, owner: (u32, u32)) {
    let original = Disk::with_app(owner).list("app");
    kill_at_every_step(
        actor,
        || Disk::with_app(owner),
        copy,
        |disk| assert_eq!(disk.list("app"), original),
        |disk| assert_eq!(disk.list("copy"), original),
    );
}

#[test]
fn a_copy_of_our_own_files_is_exact_after_a_kill_at_any_step() {
    copies_after_any_kill(
        Actor::Root,
        (own_uid(), rustix::process::getegid().as_raw()),
    );
}

#[test]
fn a_copy_is_exact_on_each_kind_of_storage_after_a_kill_at_any_step() {
    if has_root() {
        copies_after_any_kill(Actor::Root, (USER, OTHER));
        copies_after_any_kill(Actor::SquashedRoot, (USER, OTHER));
        for actor in MAPPED_TO_ONE {
            copies_after_any_kill(actor, (ONE_OWNER, ONE_OWNER));
        }
    }
}

#[test]
fn the_probe_tells_the_kinds_of_storage_apart_and_leaves_nothing() {
    if has_root() {
        for (actor, owners) in [
            (Actor::Root, Owners::Kept),
            (Actor::User, Owners::Kept),
            (Actor::SquashedRoot, Owners::RootSquashed),
            (Actor::RootOfOneOwner, Owners::One),
            (Actor::UserOfOneOwner, Owners::One),
        ] {
            let disk = Disk::new();
            let found = actor.run(|| Storage::at(&disk.path("new")));
            assert_eq!(
                (found.owners, disk.list("").len()),
                (owners, 1),
                "{actor:?}"
            );
        }
    }
}

fn give(actor: Actor, disk: &Disk, name: &str, mode: u32) -> Result<()> {
    let path = disk.path(name);
    actor.run(|| set_access(&path, &status(&path)?, Ownership::new(USER, USER, mode)))
}

#[test]
fn a_share_with_one_owner_takes_the_mode_but_no_sticky_bit() {
    for actor in MAPPED_TO_ONE.into_iter().filter(|_| has_root()) {
        let (disk, owner) = (Disk::new(), (ONE_OWNER, ONE_OWNER));
        disk.add("file", owner, 0o600)
            .add("directory/", owner, 0o700);
        give(actor, &disk, "file", 0o755).unwrap();
        give(actor, &disk, "directory", 0o1777).unwrap();
        assert_eq!(disk.access("file"), (owner, 0o755));
        assert_eq!(disk.access("directory"), (owner, 0o777));
    }
}

#[test]
fn a_squashed_root_opens_a_file_to_the_group_of_its_user_or_says_what_to_do() {
    if has_root() {
        let disk = Disk::new();
        disk.add("made", (NOBODY, NOBODY), 0o600)
            .add("open/", (0, 0), 0o777)
            .add("closed/", (0, 0), 0o755);
        give(Actor::SquashedRoot, &disk, "made", 0o4700).unwrap();
        assert_eq!(disk.access("made"), ((NOBODY, USER), 0o770));
        give(Actor::SquashedRoot, &disk, "open", 0o700).unwrap();
        assert_eq!(disk.access("open"), ((0, 0), 0o777));
        let error = give(Actor::SquashedRoot, &disk, "closed", 0o700).unwrap_err();
        assert!(error.to_string().contains("no_root_squash"), "{error}");
    }
}

#[test]
fn a_user_changes_nothing_of_another() {
    if has_root() {
        let disk = Disk::new();
        disk.add("directory/", (OTHER, OTHER), 0o1777);
        give(Actor::User, &disk, "directory", 0o700).unwrap();
        assert_eq!(disk.access("directory"), ((OTHER, OTHER), 0o1777));
    }
}
