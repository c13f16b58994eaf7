//! Lets a run remove its temporary files before SIGTERM or SIGINT ends it.
//!
//! A value that owns such files also holds a [`Delay`], as its last field. While one lives, a signal
//! only makes [`check`] fail. The run then returns as after any error, its values clean up, and the
//! last `Delay` ends the process by that signal.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct Flags {
    /// Whether a signal ends the process at once.
    is_fatal: Arc<AtomicBool>,
    /// The number of the signal that has arrived, or 0.
    received: Arc<AtomicUsize>,
}

static DELAYS: AtomicUsize = AtomicUsize::new(0);
static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags {
        is_fatal: Arc::new(true.into()),
        received: Arc::default(),
    };
    for signal in [SIGTERM, SIGINT] {
        flag::register_conditional_default(signal, flags.is_fatal.clone())
            .and_then(|_| flag::register_usize(signal, flags.received.clone(), signal as usize))
            .expect("both signals can be caught");
    }
    flags
});

pub struct Delay(());

impl Delay {
    pub fn begin() -> Self {
        DELAYS.fetch_add(1, SeqCst);
        FLAGS.is_fatal.store(false, SeqCst);
        Self(())
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        if DELAYS.fetch_sub(1, SeqCst) > 1 {
            return;
        }
        FLAGS.is_fatal.store(true, SeqCst);
        match FLAGS.received.load(SeqCst) {
            0 => {}
            signal => drop(low_level::emulate_default_handler(signal as i32)),
        }
    }
}

/// Fails once a signal has arrived. Long work under a [`Delay`] calls this often.
pub fn check() -> io::Result<()> {
    match FLAGS.received.load(SeqCst) {
        0 => Ok(()),
        _ => Err(io::Error::other("the run was told to stop")),
    }
}

/// A reader that fails once a signal has arrived.
pub struct Checked<R>(pub R);

impl<R: io::Read> io::Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check().and_then(|()| self.0.read(buffer))
    }
}
