//! The duties of a container's first process: one child gets the signals, and all are reaped.

use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::Signals;

/// How often a loop looks at its files.
pub const TICK: Duration = Duration::from_millis(250);

/// The stop signal of the node's image, which its sidecars get too.
pub const SIGRTMIN_3: i32 = 37;
pub const STOP: [i32; 4] = [SIGTERM, SIGINT, SIGQUIT, SIGRTMIN_3];
pub const OTHER: [i32; 5] = [SIGCHLD, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH];

pub struct Init {
    signals: Receiver<i32>,
    child: Option<Pid>,
    stopping: bool,
}

impl Init {
    pub fn new() -> Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        let mut caught = Signals::new(STOP.iter().chain(&OTHER))?;
        let (sender, signals) = channel();
        thread::spawn(move || caught.forever().try_for_each(|signal| sender.send(signal)));
        Ok(Self {
            signals,
            child: None,
            stopping: false,
        })
    }

    /// Whether the container was told to stop.
    pub fn stopping(&self) -> bool {
        self.stopping
    }

    /// Starts the child. Its end comes from [`Self::wait`], not from the handle.
    pub fn spawn(&mut self, command: &mut Command) -> Result<Child> {
        let child = command.spawn();
        let program = command.get_program().display();
        let child = child.with_context(|| format!("cannot start {program}"))?;
        self.child = Some(Pid::from_child(&child));
        Ok(child)
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(child) = self.child {
            // The only failure is a child that has just ended.
            let _ = process::kill_process(child, signal);
        }
    }

    /// Waits for `time` at most. Returns early with the child's exit status, as a shell gives it,
    /// or with `None` when there is no child and the container must stop.
    pub fn wait(&mut self, time: Duration) -> Option<u8> {
        let deadline = Instant::now() + time;
        while self.child.is_some() || !self.stopping {
            let left = deadline.saturating_duration_since(Instant::now());
            let number = self.signals.recv_timeout(left).ok()?;
            if number == SIGCHLD {
                if let Some(status) = self.reap() {
                    return Some(status);
                }
            } else {
                self.stopping |= STOP.contains(&number);
                self.signal(Signal::from_named_raw(number).unwrap_or(Signal::TERM));
            }
        }
        None
    }

    /// Waits for the end of the child.
    pub fn finish(&mut self) -> u8 {
        loop {
            if let Some(status) = self.wait(Duration::from_secs(3600)) {
                return status;
            }
        }
    }

    fn reap(&mut self) -> Option<u8> {
        let mut ended = None;
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if self.child.take_if(|child| *child == pid).is_some() {
                let signal = status.terminating_signal().map(|signal| 128 + signal);
                ended = status.exit_status().or(signal).map(|code| code as u8);
            }
        }
        ended
    }

    /// Calls `attempt` until it succeeds or the container must stop, with pauses of 1, 2, 4… s.
    pub fn retry(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<()>) {
        const FIRST: Duration = Duration::from_secs(1);
        const LONGEST: Duration = Duration::from_secs(30);
        let mut pause = FIRST;
        while !self.stopping {
            let start = Instant::now();
            match attempt(self) {
                Err(error) if !self.stopping => {
                    if start.elapsed() > LONGEST {
                        pause = FIRST;
                    }
                    crate::log::say(format_args!("{error:#}; trying again in {pause:?}"));
                    self.wait(pause);
                    pause = LONGEST.min(pause * 2);
                }
                _ => return,
            }
        }
    }
}

/// While this lives, a stop signal ends the process at once. The first process of a container
/// would otherwise ignore it. It is for work that can be cut off and done again.
pub struct Stoppable(Arc<AtomicBool>);

impl Stoppable {
    pub fn new() -> Result<Self> {
        Self::with_status(128 + SIGTERM)
    }

    pub fn with_status(status: i32) -> Result<Self> {
        let is_on = Arc::new(AtomicBool::new(true));
        for signal in [SIGTERM, SIGINT, SIGRTMIN_3] {
            signal_hook::flag::register_conditional_shutdown(signal, status, is_on.clone())?;
        }
        Ok(Self(is_on))
    }
}

impl Drop for Stoppable {
    fn drop(&mut self) {
        self.0.store(false, Ordering::SeqCst);
    }
}
