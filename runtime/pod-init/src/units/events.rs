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
use super::table::now;
use crate::init::{OTHER, STOP};
use crate::syslog::Reader;

pub struct EventLoop {
    signals: SignalDelivery<UnixStream, SignalOnly>,
    wake: UnixDatagram,
    pub mailbox: Mailbox,
    log: Option<Reader>,
}

impl EventLoop {
    pub fn new(wake: UnixDatagram, mailbox: Mailbox, log: Option<Reader>) -> Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = STOP.iter().chain(&OTHER);
        Ok(Self {
            signals: SignalDelivery::with_pipe(read, write, SignalOnly, caught)?,
            wake,
            mailbox,
            log,
        })
    }

    /// Returns when something has happened, one of `others` can be read, or the time is over.
    /// Meanwhile it forwards the messages for the log.
    pub fn wait(&mut self, others: &[BorrowedFd], time: Duration) -> Result<()> {
        let deadline = now() + time;
        loop {
            let own = [
                self.signals.get_read().as_fd(),
                self.wake.as_fd(),
                self.mailbox.as_fd(),
            ];
            let log = self.log.as_ref().map(AsFd::as_fd);
            let files = own.iter().chain(others).chain(&log);
            let mut files: Vec<_> = files.map(|it| PollFd::new(it, PollFlags::IN)).collect();
            let time = Timespec::try_from(deadline.saturating_sub(now()))?;
            match poll(&mut files, Some(&time)) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let mut events = files.iter().take(own.len() + others.len());
            let has_event = events.any(|it| !it.revents().is_empty());
            self.log.iter_mut().for_each(Reader::forward);
            if has_event || now() >= deadline {
                while self.wake.recv(&mut [0]).is_ok() {}
                return Ok(());
            }
        }
    }

    /// Whether the sidecar that lays out a pod's volumes is there.
    pub fn is_in_pod(&self) -> bool {
        self.log.is_some()
    }

    pub fn signals(&mut self) -> Vec<i32> {
        self.signals.pending().collect()
    }
}
