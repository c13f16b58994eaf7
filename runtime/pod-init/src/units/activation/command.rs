//! Starts the commands of a service, each with the variables that systemd sets for it.

use anyhow::Result;
use rustix::process::Pid;
use systemd_unit::{Command, Exit, Input, Name, NotifyAccess, Step};

use super::{Activation, Progress};
use crate::log::say;
use crate::units::context::Variables;
use crate::units::table::Outcome;

impl Activation<'_, '_> {
    /// Runs the commands of a step as control processes, one after the other.
    pub(super) fn run_step(&mut self, step: Step) -> Result<Progress> {
        let service = self.service;
        for command in service.commands(step) {
            self.set_timeout(match step {
                Step::Stop | Step::StopPost => service.stop_timeout,
                _ => service.start_timeout,
            });
            let Some((pid, _)) = self.spawn(step, command) else {
                return Ok(Progress::Broken);
            };
            (self.control, self.control_exit) = (Some(pid), None);
            self.wait_for(|it| it.control.is_none())?;
            let Some(exit) = self.control_exit else {
                return Ok(Progress::Broken);
            };
            let is_condition = step == Step::Condition;
            let is_success = is_condition && service.success_exits.contains(exit);
            if exit == Exit::Status(0) || is_success || command.may_fail {
                continue;
            }
            let what = format!("{}={} {exit}", step.key(), command.program);
            if is_condition && matches!(exit, Exit::Status(1..=254)) {
                say(format_args!("{} is skipped: {what}", self.runner.unit()));
                self.outcome = Outcome::Skipped;
                return Ok(Progress::Broken);
            }
            return Ok(self.fail(exit.into(), format_args!("cannot go on: {what}")));
        }
        Ok(Progress::Done)
    }

    /// Returns the process, and whether it has come as far as its program.
    pub(super) fn spawn(&mut self, step: Step, command: &Command) -> Option<(Pid, bool)> {
        let spawned = self.try_spawn(step, command);
        spawned
            .map_err(|error| self.fail(Outcome::Resources, format_args!("{error:#}")))
            .ok()
    }

    fn try_spawn(&self, step: Step, command: &Command) -> Result<(Pid, bool)> {
        let service = self.service;
        let mut own = self.own_variables(step);
        let sockets = match step == Step::Start || service.input == Some(Input::Socket) {
            true => self.runner.triggers.sockets()?,
            false => Vec::new(),
        };
        if let (Some(watchdog), Step::Start) = (service.watchdog, step) {
            own.insert("WATCHDOG_USEC".into(), watchdog.as_micros().to_string());
        }
        let context = self.runner.pod.context(self.runner.container);
        context.spawn(command, own, &sockets)
    }

    fn own_variables(&self, step: Step) -> Variables {
        let record = self.runner.record();
        let mut variables = Variables::new();
        let mut set = |name: &str, value: &str| variables.insert(name.into(), value.into());
        set("INVOCATION_ID", &record.invocation);
        let may_notify = match self.service.notify_access {
            NotifyAccess::None => false,
            NotifyAccess::Main => step == Step::Start,
            NotifyAccess::Exec | NotifyAccess::All => true,
        };
        if may_notify {
            set(
                "NOTIFY_SOCKET",
                &self.runner.event_loop.mailbox.path.to_string_lossy(),
            );
        }
        if let Some(pid) = self.main {
            set("MAINPID", &pid.to_string());
        }
        if matches!(step, Step::Stop | Step::StopPost) {
            set("SERVICE_RESULT", self.outcome.name());
            if let Some(exit) = self.main_exit {
                set("EXIT_CODE", exit.code());
                set("EXIT_STATUS", &exit.status());
            }
        }
        let Some(unit) = &record.cause else {
            return variables;
        };
        let cause = self.runner.table.get(unit);
        if Name::new(unit).kind != "service" {
            set("TRIGGER_UNIT", unit);
            if let Some((monotonic, real)) = cause.elapsed {
                set(
                    "TRIGGER_TIMER_MONOTONIC_USEC",
                    &monotonic.as_micros().to_string(),
                );
                set("TRIGGER_TIMER_REALTIME_USEC", &real.as_micros().to_string());
            }
            if let Some(path) = self.runner.triggers.changed_path(unit) {
                set("TRIGGER_PATH", &path.to_string_lossy());
            }
        } else if matches!(step, Step::StartPre | Step::Start) {
            set("MONITOR_UNIT", unit);
            set("MONITOR_SERVICE_RESULT", cause.outcome.name());
            set("MONITOR_INVOCATION_ID", &cause.invocation);
            if let Some((code, status)) = &cause.exit {
                set("MONITOR_EXIT_CODE", code);
                set("MONITOR_EXIT_STATUS", status);
            }
        }
        variables
    }
}
