//! The steps from `ExecCondition=` to `ExecStartPost=`.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;
use systemd_unit::{NotifyAccess, ServiceType, Step};

use super::{Activation, Notice, Progress};
use crate::units::notify::parse_pid;
use crate::units::table::{Outcome, now};
use crate::units::{credentials, processes};
use crate::volumes;

/// How often the runner looks for a PID file that is not there yet.
const PID_FILE_TICK: Duration = Duration::from_millis(20);

impl Activation<'_, '_> {
    pub(super) fn start(&mut self) -> Result<Progress> {
        let steps: [fn(&mut Self) -> Result<Progress>; 6] = [
            |it| Ok(it.prepare()),
            |it| it.run_step(Step::Condition),
            |it| it.run_step(Step::StartPre),
            // `ExecStartPre=` may have written what the credentials are read from.
            |it| Ok(it.prepare()),
            Self::start_main,
            |it| {
                it.feed_watchdog();
                it.run_step(Step::StartPost)
            },
        ];
        for step in steps {
            if step(self)? == Progress::Broken {
                return Ok(Progress::Broken);
            }
        }
        Ok(match self.outcome.is_failure() {
            true => Progress::Broken,
            false => Progress::Done,
        })
    }

    fn prepare(&mut self) -> Progress {
        let (pod, container) = (self.runner.pod, self.runner.container);
        let provide =
            |()| credentials::provide(&container.unit, self.service, container.identity.uid);
        match volumes::make_directories(&pod.native, &pod.layout, container).and_then(provide) {
            Ok(()) => Progress::Done,
            Err(error) => self.fail(Outcome::ExitCode, format_args!("{error:#}")),
        }
    }

    fn start_main(&mut self) -> Result<Progress> {
        let service = self.service;
        if service.kind == ServiceType::Forking {
            return match self.run_step(Step::Start)? {
                Progress::Done => self.find_main(),
                Progress::Broken => Ok(Progress::Broken),
            };
        }
        for command in service.commands(Step::Start) {
            self.set_timeout(service.start_timeout);
            let Some((pid, has_executed)) = self.spawn(Step::Start, command) else {
                return Ok(Progress::Broken);
            };
            self.main_may_fail = command.may_fail;
            self.adopt(pid)?;
            let progress = match service.kind {
                ServiceType::Notify | ServiceType::NotifyReload => self.await_ready()?,
                ServiceType::Simple => Progress::Done,
                ServiceType::Exec if has_executed => Progress::Done,
                _ => self.wait_for(|it| it.main.is_none())?,
            };
            if progress == Progress::Broken || self.outcome.is_failure() {
                return Ok(Progress::Broken);
            }
        }
        Ok(Progress::Done)
    }

    fn await_ready(&mut self) -> Result<Progress> {
        // With these settings, a process that the main one has left behind may send the message.
        let outlasts =
            self.service.remain_after_exit && self.service.notify_access != NotifyAccess::Main;
        let progress = self.wait_for(|it| {
            it.notice == Notice::Ready || it.outcome.is_failure() || !it.is_running() && !outlasts
        })?;
        if progress == Progress::Done && self.notice != Notice::Ready && !self.outcome.is_failure()
        {
            return Ok(self.fail(Outcome::Protocol, "has ended before it sent READY=1"));
        }
        Ok(progress)
    }

    /// Finds the main process of a daemon that has forked.
    fn find_main(&mut self) -> Result<Progress> {
        let Some(file) = &self.service.pid_file else {
            let mut children = processes::all();
            children.retain(|&pid| processes::is_child(pid));
            if let ([pid], true, None) = (&children[..], self.service.guess_main_pid, self.main) {
                self.adopt(*pid)?;
            }
            return Ok(Progress::Done);
        };
        let limit = self.deadline;
        loop {
            let pid = fs::read_to_string(file).ok().and_then(|it| parse_pid(&it));
            if let Some(pid) = pid.filter(|&pid| processes::is_ours(pid)) {
                self.adopt(pid)?;
                return Ok(Progress::Done);
            }
            let what = format!("has not named a process of its own in {}", file.display());
            if !processes::any_left() {
                return Ok(self.fail(Outcome::Protocol, what));
            }
            if limit.is_some_and(|it| now() >= it) {
                return Ok(self.fail(Outcome::Timeout, what));
            }
            if self.runner.must_stop() {
                return Ok(Progress::Broken);
            }
            self.set_timeout(Some(PID_FILE_TICK));
            self.watch()?;
        }
    }

    /// Makes this the main process.
    pub(super) fn adopt(&mut self, pid: Pid) -> Result<()> {
        (self.main, self.main_exit) = (Some(pid), None);
        let number = pid.as_raw_nonzero().get();
        self.runner.publish(|record| record.main_pid = Some(number))
    }
}
