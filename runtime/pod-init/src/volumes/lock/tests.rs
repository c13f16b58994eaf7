use pod_spec::names::LOCK;

use super::super::fixture::*;
use super::*;
use crate::kill;

/// A process that another test forks holds our files for a moment, and with them their locks.
fn join_soon(disk: &Disk, name: &str) -> File {
    let attempt = |_| {
        let lock = try_join(&disk.path(LOCK), name).unwrap();
        lock.or_else(|| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            None
        })
    };
    (0..500).find_map(attempt).expect("the lock stays taken")
}

#[test]
fn the_containers_of_a_pod_share_the_lock_and_the_next_pod_waits_for_the_last() {
    let disk = Disk::new();
    let (first, second) = (join_soon(&disk, "old"), join_soon(&disk, "old"));
    drop(first);
    assert!(try_join(&disk.path(LOCK), "new").unwrap().is_none());
    drop(second);
    let _lock = join_soon(&disk, "new");
    assert!(try_join(&disk.path(LOCK), "old").unwrap().is_none());
}

#[test]
fn a_pod_that_is_killed_at_any_step_leaves_the_lock_to_the_next() {
    for step in 0.. {
        let disk = Disk::new();
        if kill::after(step, || join_soon(&disk, "old")).is_some() {
            return assert!(step > 0);
        }
        let _lock = join_soon(&disk, "new");
        assert!(try_join(&disk.path(LOCK), "old").unwrap().is_none());
    }
}

#[test]
fn a_user_and_a_squashed_root_can_take_each_others_lock() {
    if has_root() {
        for actors in [
            [Actor::User, Actor::SquashedRoot],
            [Actor::SquashedRoot, Actor::User],
        ] {
            let disk = Disk::new();
            let _locks = actors.map(|actor| actor.run(|| join_soon(&disk, "pod")));
            assert!(try_join(&disk.path(LOCK), "new").unwrap().is_none());
        }
    }
}
