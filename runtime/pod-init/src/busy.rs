//! How the exits of a pod tell its runners that requests are in flight: each holds a shared lock.

use std::fs::File;

use crate::volumes::scratch::mark;

/// The directory of the boot is there before any exit or runner, and all of them may open it.
fn open() -> Option<File> {
    File::open(mark("")).ok()
}

/// The pod counts as busy while the result lives.
pub fn claim() -> Option<File> {
    open().filter(|it| it.try_lock_shared().is_ok())
}

pub fn is_claimed() -> bool {
    open().is_some_and(|it| it.try_lock().is_err())
}
