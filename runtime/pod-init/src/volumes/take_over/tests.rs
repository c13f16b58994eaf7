use super::super::fixture::*;
use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Exchanging,
    NotExchanging,
    Unlocked,
    Shared,
}

/// What the start of a pod does to the directory `app`, which is declared with the mode 0700.
fn start(disk: &Disk, claim: Claim) -> Result<()> {
    let (top, volume) = (&disk.path("app"), &disk.root);
    if claim != Claim::Exchanging {
        Storage::forbid_exchange(top);
    }
    let tenancy = match claim {
        Claim::Exchanging | Claim::NotExchanging => Tenancy::Locked { volume, path: top },
        Claim::Unlocked => Tenancy::Sole,
        Claim::Shared => Tenancy::Shared,
    };
    let undo = FsGroupUndo {
        accounts: disk.accounts(),
        declared: &|_| None,
        skip: &|path, it| !can_enter(path, it),
    };
    swap::recover_own(volume)?;
    directory(top, tenancy, &|uid| uid == OTHER, &undo)?;
    tree::set_access(top, &tree::status(top)?, Ownership::new(USER, USER, 0o700))
}

fn widened() -> Disk {
    Disk::with_app((OTHER, OTHER)).widen()
}

fn is_taken_over(disk: &Disk) {
    let (mut found, mut wanted) = (disk.list(""), Disk::with_app((USER, USER)).list(""));
    found.remove("");
    wanted.remove("");
    assert_eq!(found, wanted);
}

#[test]
fn a_kill_at_any_step_leaves_the_directory_whole() {
    if has_root() {
        let contents = widened().contents("app");
        let is_whole = |disk: &Disk| assert_eq!(disk.contents("app"), contents);
        let work = |disk: &Disk| start(disk, Claim::Exchanging);
        kill_at_every_step(Actor::User, widened, work, is_whole, is_taken_over);
    }
}

#[test]
fn without_exchange_the_same_user_finishes_after_a_kill_at_any_step() {
    if has_root() {
        let contents = widened().contents("app");
        let is_somewhere = |disk: &Disk| {
            let mut names = ["app", ".app.pod-roles-aside"].into_iter();
            let name = names.find(|it| disk.path(it).exists()).unwrap();
            assert_eq!(disk.contents(name), contents);
        };
        let work = |disk: &Disk| start(disk, Claim::NotExchanging);
        kill_at_every_step(Actor::User, widened, work, is_somewhere, is_taken_over);
    }
}

#[test]
fn without_exchange_root_finds_the_directory_after_a_kill_at_any_step() {
    if has_root() {
        let contents = widened().contents("app");
        let is_back = |disk: &Disk| {
            swap::recover(&disk.root).unwrap();
            assert_eq!(disk.contents("app"), contents);
        };
        let work = |disk: &Disk| start(disk, Claim::NotExchanging);
        kill_at_every_step(Actor::User, widened, work, is_back, is_taken_over);
    }
}

#[test]
fn data_that_was_set_aside_is_kept_if_the_directory_was_made_anew() {
    if has_root() {
        let mut disks = (0..).map(|step| {
            let disk = widened();
            let work = || crate::kill::after(step, || start(&disk, Claim::NotExchanging));
            assert!(Actor::User.run(work).is_none());
            disk
        });
        let disk = disks.find(|it| !it.path("app").exists()).unwrap();
        disk.add("app/", (USER, USER), 0o700);
        let before = disk.list("");
        let error = swap::recover(&disk.root).unwrap_err();
        assert!(error.to_string().contains("Keep one of the two"), "{error}");
        assert_eq!(disk.list(""), before);
    }
}

#[test]
fn without_exchange_and_without_a_lock_only_the_files_change_hands() {
    if has_root() {
        let contents = widened().contents("");
        let is_done = |disk: &Disk| {
            assert_eq!(disk.contents(""), contents);
            assert_eq!(disk.access("app/second"), ((USER, USER), 0o600));
            assert_eq!(disk.access("app"), widened().access("app"));
        };
        let is_whole = |disk: &Disk| assert_eq!(disk.contents("app"), widened().contents("app"));
        let work = |disk: &Disk| start(disk, Claim::Unlocked);
        kill_at_every_step(Actor::User, widened, work, is_whole, is_done);
    }
}

#[test]
fn nothing_is_replaced_on_a_shared_volume_or_on_a_share_with_one_owner() {
    if has_root() {
        let of_one_owner = || Disk::with_app((ONE_OWNER, ONE_OWNER));
        for (actor, disk, claim) in [
            (Actor::User, widened(), Claim::Shared),
            (Actor::UserOfOneOwner, of_one_owner(), Claim::Shared),
            (Actor::UserOfOneOwner, of_one_owner(), Claim::NotExchanging),
        ] {
            let before = (disk.list(""), disk.inodes(""));
            actor.run(|| start(&disk, claim)).unwrap();
            assert_eq!((disk.list(""), disk.inodes("")), before);
        }
    }
}

#[test]
fn what_fs_group_has_not_opened_is_refused_before_any_change() {
    if has_root() {
        let closed = || Disk::with_app((OTHER, OTHER));
        let partly = widened();
        partly.add("app/sub/closed", (OTHER, OTHER), 0o600);
        for (disk, claim) in [
            (closed(), Claim::Shared),
            (closed(), Claim::Exchanging),
            (partly, Claim::Exchanging),
        ] {
            let before = (disk.list(""), disk.inodes(""));
            let error = Actor::User.run(|| start(&disk, claim)).unwrap_err();
            assert!(error.to_string().contains("Nothing was changed"), "{error}");
            assert_eq!((disk.list(""), disk.inodes("")), before);
        }
    }
}
