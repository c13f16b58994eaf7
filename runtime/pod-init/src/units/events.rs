//! What a runner waits for: signals, changes of the table, and the messages of its service.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::notify::Mailbox;
use crate::init::{OTHER, STOP};

pub struct EventLoop {
    signals: SignalDelivery<UnixStream, SignalOnly>,
    wake: UnixDatagram,
    pub mailbox: Mailbox,
}

impl EventLoop {
    pub fn new(wake: UnixDatagram, mailbox: Mailbox) -> Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = STOP.iter().chain(&OTHER);
        Ok(Self {
            signals: SignalDelivery::with_pipe(read, write, SignalOnly, caught)?,
            wake,
            mailbox,
        })
    }

    /// Returns when something has happened, one of `others` can be read, or the time is over.
    pub fn wait(&self, others: &[BorrowedFd], time: Duration) -> Result<()> {
        let own = [
            self.signals.get_read().as_fd(),
            self.wake.as_fd(),
            self.mailbox.as_fd(),
        ];
        let files = own.iter().chain(others);
        let mut files: Vec<_> = files.map(|it| PollFd::new(it, PollFlags::IN)).collect();
        match poll(&mut files, Some(&Timespec::try_from(time)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        while self.wake.recv(&mut [0]).is_ok() {}
        Ok(())
    }

    pub fn signals(&mut self) -> Vec<i32> {
        self.signals.pending().collect()
    }
}
