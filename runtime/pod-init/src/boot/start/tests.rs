use std::cell::{Cell, RefCell};
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn the_lock_passes_on_only_when_its_holder_lets_go() {
    let volume = tempfile::tempdir().unwrap();
    let path = volume.path().join("lock");
    let holder = RefCell::new(wait_for_lock(&path, || false).unwrap());
    let polls = Cell::new(0);
    let third_poll = || polls.replace(polls.get() + 1) % 3 == 2;

    assert!(wait_for_lock(&path, third_poll).unwrap().is_none());

    let release = || {
        if third_poll() {
            holder.take();
        }
        false
    };
    assert!(wait_for_lock(&path, release).unwrap().is_some());
    assert!(holder.borrow().is_none());
}

#[test]
fn emptying_follows_no_link_and_spares_other_devices() {
    let (run, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (run, kept) = (run.path(), outside.path().join("kept"));
    fs::write(&kept, "").unwrap();
    fs::create_dir_all(run.join("systemd/units")).unwrap();
    fs::write(run.join("systemd/private"), "").unwrap();
    symlink(outside.path(), run.join("current-system")).unwrap();
    let device = run.metadata().unwrap().dev();

    empty(run, device + 1).unwrap();
    assert_eq!(run.read_dir().unwrap().count(), 2);
    empty(run, device).unwrap();
    assert_eq!(run.read_dir().unwrap().count(), 0);
    assert!(kept.exists());
}
