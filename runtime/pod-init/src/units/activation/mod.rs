//! One run of a service from its start to its end, as `systemd.service(5)` has it.
//!
//! The *main* process is the service itself. A *control* process runs any other `Exec…=` line.

mod command;
mod end;
mod start;
mod stop;
mod watch;

use std::time::Duration;

use anyhow::Result;
use rustix::process::Pid;
use systemd_unit::{Exit, Preserve, Service, ServiceType, Signal, Step};

pub use self::end::End;
use super::runner::Runner;
use super::table::{Job, Outcome, Record, State, now};
use super::{credentials, processes};
use crate::log::say;
use crate::volumes;

pub struct Activation<'a, 'b> {
    runner: &'a mut Runner<'b>,
    service: &'b Service,
    /// The first thing that went wrong.
    outcome: Outcome,
    main: Option<Pid>,
    /// Whether the main process has the prefix `-`.
    main_may_fail: bool,
    main_exit: Option<Exit>,
    control: Option<Pid>,
    control_exit: Option<Exit>,
    /// When the time-out of the present step is over.
    deadline: Option<Duration>,
    /// The service's own word on its state.
    notice: Notice,
    watchdog: Option<Duration>,
    /// When the watchdog bites.
    watchdog_deadline: Option<Duration>,
    /// A stop job cannot cut the steps of the stop short.
    is_stopping: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Notice {
    None,
    Ready,
    Reloading,
    Stopping,
}

/// How a step has ended.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Done,
    /// It has failed, or a stop job has come. The outcome tells which.
    Broken,
}

impl<'a, 'b> Activation<'a, 'b> {
    fn new(runner: &'a mut Runner<'b>) -> Self {
        Self {
            service: runner.service,
            watchdog: runner.service.watchdog,
            runner,
            outcome: Outcome::Success,
            main: None,
            main_may_fail: false,
            main_exit: None,
            control: None,
            control_exit: None,
            deadline: None,
            notice: Notice::None,
            watchdog_deadline: None,
            is_stopping: false,
        }
    }

    pub fn run(runner: &'a mut Runner<'b>) -> Result<End> {
        say(format_args!("{} starts", runner.unit()));
        runner.publish(|record| {
            (record.state, record.outcome) = (State::Activating, Outcome::Success);
            (record.started, record.activated) = (Some(now()), None);
            (record.exit, record.status) = (None, String::new());
            (record.returns, record.was_stopped) = (false, false);
            record.invocation = format!("{:032x}", fastrand::u128(..));
        })?;
        let mut activation = Self::new(runner);
        if activation.start()? == Progress::Broken {
            return activation.finish(false);
        }
        if !activation.is_running() && !activation.service.remain_after_exit {
            // A start job lasts until a service that does not stay is down again.
            activation.stop_commands()?;
            return activation.finish(false);
        }
        say(format_args!("{} has started", activation.runner.unit()));
        let state = activation.active_state();
        activation.runner.publish(|record| {
            (record.state, record.activated) = (state, Some(now()));
            record.end_job(Job::Start, false);
        })?;
        activation.runner.start_upheld()?;
        activation.serve()
    }

    /// Takes over a service that an earlier container has left active with no process.
    pub fn resume(runner: &'a mut Runner<'b>) -> Result<End> {
        let mut activation = Self::new(runner);
        activation.main_exit = Some(Exit::Status(0));
        activation.serve()
    }

    /// Clears up after a run whose container was killed.
    pub fn after_kill(runner: &'a mut Runner<'b>) -> Result<End> {
        let mut activation = Self::new(runner);
        activation.fail(Outcome::Signal, "was killed with its container");
        let exit = Exit::Signal(Signal::KILL.number());
        activation.main_exit = Some(exit);
        let publish = |record: &mut Record| record.exit = Some((exit.code().into(), exit.status()));
        activation.runner.publish(publish)?;
        activation.finish(true)
    }

    fn serve(mut self) -> Result<End> {
        let extra = self.service.runtime_extra.mul_f64(fastrand::f64());
        let longest = self.service.runtime_max;
        let longest = longest.filter(|_| self.service.kind != ServiceType::Oneshot);
        let mut limit = longest.map(|it| now() + it + extra);
        loop {
            if self.outcome.is_failure() {
                return self.finish(true);
            }
            if self.notice == Notice::Stopping && self.is_running() {
                self.await_own_stop()?;
                return self.finish(true);
            }
            if self.is_running() && limit.is_some_and(|it| now() >= it) {
                self.fail(Outcome::Timeout, "has run for its RuntimeMaxSec=");
                break;
            }
            if self.runner.must_stop() || !self.is_running() && !self.service.remain_after_exit {
                break;
            }
            let state = self.active_state();
            if self.runner.record().state != state {
                self.runner.publish(|record| record.state = state)?;
            } else if self.runner.record().job == Some(Job::Reload) {
                self.reload()?;
            } else {
                self.deadline = limit.filter(|_| self.is_running());
                self.watch()?;
                limit = self.deadline;
            }
        }
        self.stop_commands()?;
        self.finish(true)
    }

    fn active_state(&self) -> State {
        match self.notice {
            _ if !self.is_running() => State::Exited,
            Notice::Reloading => State::Reloading,
            _ => State::Active,
        }
    }

    fn is_running(&self) -> bool {
        // A daemon that forks may have no main process that we know of.
        let by_any = self.service.outlives_main || self.main_exit.is_none();
        self.main.is_some() || by_any && processes::any_left()
    }

    fn reload(&mut self) -> Result<()> {
        self.runner
            .publish(|record| record.state = State::Reloading)?;
        let mut progress = Progress::Done;
        if self.service.kind == ServiceType::NotifyReload {
            self.notice = Notice::Reloading;
            processes::signal(self.main.as_slice(), self.service.reload_signal.number());
        }
        for step in [Step::Reload, Step::ReloadPost] {
            if progress == Progress::Done {
                progress = self.run_step(step)?;
            }
            if progress == Progress::Done && self.notice == Notice::Reloading {
                self.set_timeout(self.service.start_timeout);
                progress =
                    self.wait_for(|it| it.notice != Notice::Reloading || it.main.is_none())?;
            }
        }
        // A reload that fails leaves the service as it is.
        if self.main.is_some() && self.outcome != Outcome::Watchdog {
            self.outcome = Outcome::Success;
        }
        processes::signal(
            self.control.take().as_slice(),
            self.service.final_kill_signal.number(),
        );
        if self.notice == Notice::Reloading {
            self.notice = Notice::Ready;
        }
        let failed = progress == Progress::Broken;
        self.runner
            .publish(|record| record.end_job(Job::Reload, failed))
    }

    /// Ends all processes, and clears up. `has_started` tells whether the start job has ended.
    fn finish(mut self, has_started: bool) -> Result<End> {
        self.terminate()?;
        if !self.service.commands(Step::StopPost).is_empty() {
            self.run_step(Step::StopPost)?;
            self.terminate()?;
        }
        let end = End {
            outcome: self.outcome,
            exit: self.main_exit,
            has_run: true,
            has_started,
        };
        let restarts = match self.runner.record().job {
            Some(Job::Stop) => false,
            Some(Job::Restart) => true,
            _ => end.asks_for_restart(self.service),
        };
        let preserves = match self.service.preserve {
            Preserve::No => false,
            Preserve::Restart => restarts,
            Preserve::Yes => true,
        };
        if !preserves {
            self.remove_runtime_directories();
        }
        if let Some(file) = &self.service.pid_file {
            // Most daemons remove it themselves.
            let _ = std::fs::remove_file(file);
        }
        if !self.service.credentials.is_empty() {
            credentials::remove(self.runner.unit());
        }
        Ok(end)
    }

    fn remove_runtime_directories(&self) {
        let Runner { pod, container, .. } = &self.runner;
        if let Err(error) = volumes::remove_runtime_directories(&pod.native, &pod.layout, container)
        {
            say(format_args!("{error:#}"));
        }
    }

    /// Says in the log what went wrong, and keeps the outcome if it is the first bad one.
    fn fail(&mut self, outcome: Outcome, what: impl std::fmt::Display) -> Progress {
        say(format_args!("{} {what}", self.runner.unit()));
        if !self.outcome.is_failure() {
            self.outcome = outcome;
        }
        Progress::Broken
    }

    fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.deadline = timeout.map(|it| now() + it);
    }
}
