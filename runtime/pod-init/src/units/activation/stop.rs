//! `ExecStop=`, and the signals that follow it, as `systemd.kill(5)` has them.

use anyhow::Result;
use rustix::process::Pid;
use systemd_unit::{KillMode, Signal, Step};

use super::{Activation, Progress};
use crate::log::say;
use crate::units::processes;
use crate::units::table::{Job, Outcome, State};

impl Activation<'_, '_> {
    fn begin_stop(&mut self) -> Result<()> {
        if !self.is_stopping && self.runner.record().is_to_stop() {
            say(format_args!("{} stops", self.runner.unit()));
        }
        (self.is_stopping, self.watchdog_deadline) = (true, None);
        self.runner
            .publish(|record| record.state = State::Deactivating)
    }

    pub(super) fn stop_commands(&mut self) -> Result<()> {
        self.begin_stop()?;
        self.run_step(Step::Stop).map(drop)
    }

    /// A service that has said `STOPPING=1` gets its time, and no signal until that is over.
    pub(super) fn await_own_stop(&mut self) -> Result<()> {
        self.begin_stop()?;
        self.set_timeout(self.service.stop_timeout);
        if self.wait_for(|it| !it.is_running())? == Progress::Broken {
            self.kill()?;
        }
        Ok(())
    }

    /// Asks the processes to end, and kills those that do not.
    pub(super) fn terminate(&mut self) -> Result<()> {
        self.begin_stop()?;
        let service = self.service;
        let is_restart = self.runner.record().job == Some(Job::Restart);
        let (signal, timeout) = match (self.outcome, service.restart_kill_signal) {
            (Outcome::Watchdog, _) if self.main.is_some() => {
                (service.watchdog_signal, service.abort_timeout)
            }
            (_, Some(signal)) if is_restart => (signal, service.stop_timeout),
            _ => (service.kill_signal, service.stop_timeout),
        };
        let reaches_all = service.kill_mode == KillMode::ControlGroup;
        let targets = self.targets(reaches_all);
        processes::signal(&targets, signal.number());
        processes::signal(&targets, Signal::CONT.number());
        if service.send_sighup {
            processes::signal(&targets, Signal::HUP.number());
        }
        self.set_timeout(timeout);
        self.wait_for(|it| it.are_gone(reaches_all))?;
        self.kill()
    }

    fn kill(&mut self) -> Result<()> {
        let reaches_all = self.service.kill_mode != KillMode::Process;
        if !self.service.send_sigkill || self.are_gone(reaches_all) {
            return Ok(());
        }
        let signal = self.service.final_kill_signal;
        processes::signal(&self.targets(reaches_all), signal.number());
        self.set_timeout(self.service.stop_timeout);
        let is_over = |it: &Self| {
            // A process may have forked while the signals went out.
            if signal == Signal::KILL && !it.are_gone(reaches_all) {
                processes::signal(&it.targets(reaches_all), signal.number());
            }
            it.are_gone(reaches_all)
        };
        self.wait_for(is_over).map(drop)
    }

    fn targets(&self, reaches_all: bool) -> Vec<Pid> {
        match self.service.kill_mode {
            KillMode::None => Vec::new(),
            _ if reaches_all => processes::all(),
            _ => self.main.into_iter().chain(self.control).collect(),
        }
    }

    fn are_gone(&self, reaches_all: bool) -> bool {
        let known_are_gone = self.main.is_none() && self.control.is_none();
        self.service.kill_mode == KillMode::None
            || known_are_gone && !(reaches_all && processes::any_left())
    }
}
