use super::super::fixture::*;
use super::*;

fn take_back(disk: &Disk) -> Result<()> {
    let undo = FsGroupUndo {
        accounts: disk.accounts(),
        declared: &|_| None,
        skip: &|_, _| false,
    };
    undo.volume(&disk.root)
}

#[test]
fn root_undoes_fs_group_after_a_kill_at_any_step() {
    if has_root() {
        let original = Disk::with_app((USER, USER));
        kill_at_every_step(
            Actor::Root,
            || Disk::with_app((USER, USER)).widen(),
            take_back,
            |disk| assert_eq!(disk.contents(""), original.contents("")),
            |disk| {
                assert_eq!(disk.list("app"), original.list("app"));
                assert!(!is_with_fs_group(&disk.root).unwrap());
            },
        );
    }
}

#[test]
fn a_share_that_has_the_group_from_its_administrator_stays_as_it_is() {
    if has_root() {
        for actor in [Actor::SquashedRoot, Actor::RootOfOneOwner] {
            let disk = Disk::with_app((USER, USER)).widen();
            let before = disk.list("");
            actor.run(|| take_back(&disk)).unwrap();
            assert_eq!(disk.list(""), before);
        }
    }
}
