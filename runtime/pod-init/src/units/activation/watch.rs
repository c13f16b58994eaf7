//! Follows the processes of a service: their ends, their messages, and the watchdog.

use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;
use systemd_unit::{Exit, NotifyAccess, ServiceType};

use super::{Activation, Notice, Progress};
use crate::init::TICK;
use crate::units::notify::{Message, parse_pid};
use crate::units::processes;
use crate::units::table::{Outcome, now};

impl Activation<'_, '_> {
    /// Waits until `is_done`. The time-out, the watchdog and a stop job end that early.
    pub(super) fn wait_for(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<Progress> {
        loop {
            if is_done(self) {
                return Ok(Progress::Done);
            }
            if self.deadline.is_some_and(|it| now() >= it) {
                return Ok(self.fail(Outcome::Timeout, "has taken longer than its time-out"));
            }
            if !self.is_stopping && (self.outcome == Outcome::Watchdog || self.runner.must_stop()) {
                return Ok(Progress::Broken);
            }
            self.watch()?;
        }
    }

    /// Sleeps until something happens, and takes that in.
    pub(super) fn watch(&mut self) -> Result<()> {
        // Only the parent of a process learns of its end.
        let stranger = self.main.filter(|&pid| !processes::is_child(pid));
        let deadlines = [
            self.deadline,
            self.watchdog_deadline,
            stranger.map(|_| now() + TICK),
        ];
        let events = self.runner.wait(deadlines.into_iter().flatten().min())?;
        for message in events.messages {
            self.read(&message)?;
        }
        for (pid, exit) in events.exits {
            self.note_exit(pid, exit)?;
        }
        if let Some(pid) = stranger.filter(|&pid| processes::parent(pid).is_none()) {
            self.note_exit(pid, Exit::Status(0))?;
        }
        for (signal, is_for_main) in events.signals {
            match is_for_main {
                true => processes::signal(self.main.as_slice(), signal),
                false => processes::signal(&processes::all(), signal),
            }
        }
        if self.watchdog_deadline.take_if(|it| now() >= *it).is_some() && self.is_running() {
            self.fail(Outcome::Watchdog, "has not answered its watchdog");
        }
        Ok(())
    }

    pub(super) fn feed_watchdog(&mut self) {
        let watchdog = self.watchdog.filter(|_| !self.is_stopping);
        self.watchdog_deadline = watchdog.map(|it| now() + it);
    }

    fn note_exit(&mut self, pid: Pid, exit: Exit) -> Result<()> {
        if self.control.take_if(|it| *it == pid).is_some() {
            self.control_exit = Some(exit);
        }
        if self.main.take_if(|it| *it == pid).is_none() {
            return Ok(());
        }
        self.main_exit = Some(exit);
        let is_clean = match self.service.kind {
            ServiceType::Oneshot => exit == Exit::Status(0),
            _ => exit.is_clean_for_daemon(),
        };
        if !is_clean && !self.main_may_fail && !self.service.success_exits.contains(exit) {
            self.fail(exit.into(), exit);
        }
        self.runner.publish(|record| {
            record.main_pid = None;
            record.exit = Some((exit.code().into(), exit.status()));
        })
    }

    fn read(&mut self, Message { sender, text }: &Message) -> Result<()> {
        let is_allowed = match self.service.notify_access {
            NotifyAccess::None => false,
            NotifyAccess::Main => self.main == Some(*sender),
            NotifyAccess::Exec => [self.main, self.control].contains(&Some(*sender)),
            NotifyAccess::All => true,
        };
        let span = |text: &str| text.parse().ok().map(Duration::from_micros);
        let lines = text.lines().filter(|_| is_allowed);
        for assignment in lines.filter_map(|line| line.split_once('=')) {
            match assignment {
                ("READY", "1") if self.notice != Notice::Stopping => self.notice = Notice::Ready,
                ("RELOADING", "1") if self.notice == Notice::Ready => {
                    self.notice = Notice::Reloading;
                }
                ("STOPPING", "1") => self.notice = Notice::Stopping,
                ("STATUS", status) => self.runner.publish(|it| it.status = status.into())?,
                ("MAINPID", pid) => {
                    if let Some(pid) = parse_pid(pid).filter(|&pid| processes::is_ours(pid)) {
                        self.adopt(pid)?;
                    }
                }
                ("WATCHDOG", "1") if self.watchdog_deadline.is_some() => self.feed_watchdog(),
                ("WATCHDOG", "trigger") => self.watchdog_deadline = Some(now()),
                ("WATCHDOG_USEC", time) => {
                    self.watchdog = span(time).filter(|it| !it.is_zero());
                    self.feed_watchdog();
                }
                ("EXTEND_TIMEOUT_USEC", time) => {
                    let later = now() + span(time).unwrap_or_default();
                    for deadline in [&mut self.deadline, &mut self.watchdog_deadline] {
                        *deadline = deadline.map(|it| it.max(later));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
