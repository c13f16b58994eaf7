//! Lets a test stop work on files at any step, as the death of the pod would.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    /// How many more points this thread may pass.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Killed;

/// A place where the work can be stopped. One follows every call on a file.
pub fn point() {
    match LEFT.get() {
        None => {}
        Some(0) => {
            LEFT.set(None);
            panic::resume_unwind(Box::new(Killed));
        }
        Some(left) => LEFT.set(Some(left - 1)),
    }
}

/// Runs the work on this thread, and stops it at its point number `points`, counted from 0. The
/// result is `None` if it got that far. No error path runs then, but destructors do, so files close.
pub fn after<T>(points: usize, work: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(Some(points));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    LEFT.set(None);
    match outcome {
        Ok(value) => Some(value),
        Err(cause) if cause.is::<Killed>() => None,
        Err(cause) => panic::resume_unwind(cause),
    }
}

#[test]
fn the_work_stops_at_the_chosen_point() {
    let run = |points| {
        let mut steps = 0;
        let work = || {
            for _ in 0..2 {
                steps += 1;
                point();
            }
        };
        (after(points, work).is_some(), steps)
    };
    assert_eq!([0, 1, 2].map(run), [(false, 1), (false, 2), (true, 2)]);
}
