//! How a run of a service has ended, and what its settings make of that.

use systemd_unit::{Exit, Restart, Service, ServiceType};

use crate::units::table::Outcome;

pub struct End {
    pub outcome: Outcome,
    /// That of the main process.
    pub exit: Option<Exit>,
    /// False if a condition, a dependency or the start limit kept every command from running.
    pub has_run: bool,
    /// Whether the service was active, so that its start job has ended.
    pub has_started: bool,
}

impl End {
    pub fn refused(outcome: Outcome) -> Self {
        Self {
            outcome,
            exit: None,
            has_run: false,
            has_started: false,
        }
    }

    /// Only the job fails where a dependency or an assertion does. The unit stays inactive.
    pub fn is_failed_state(&self) -> bool {
        self.outcome.is_failure() && (self.has_run || self.outcome == Outcome::StartLimit)
    }

    /// The exit status of a container that ends for this.
    pub fn status(&self) -> u8 {
        match self.outcome.is_failure() {
            true => self.exit.map_or(1, Exit::shell_status).max(1),
            false => 0,
        }
    }

    pub fn asks_for_restart(&self, service: &Service) -> bool {
        use Outcome::{CoreDump, ExitCode, Signal, Skipped, Success, Watchdog};
        let outcome = self.outcome;
        let is_done = service.kind == ServiceType::Oneshot && outcome == Success;
        if !self.has_run || outcome == Skipped || is_done {
            return false;
        }
        match self.exit {
            Some(exit) if service.restart_prevent.contains(exit) => return false,
            Some(exit) if service.restart_force.contains(exit) => return true,
            _ => {}
        }
        match service.restart {
            Restart::No => false,
            Restart::Always => true,
            Restart::OnSuccess => outcome == Success,
            Restart::OnFailure => outcome != Success,
            Restart::OnAbnormal => !matches!(outcome, Success | ExitCode),
            Restart::OnAbort => matches!(outcome, Signal | CoreDump),
            Restart::OnWatchdog => outcome == Watchdog,
        }
    }
}

impl From<Exit> for Outcome {
    /// The outcome of a process that has ended badly.
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Status(_) => Self::ExitCode,
            Exit::Signal(_) => Self::Signal,
            Exit::Dump(_) => Self::CoreDump,
        }
    }
}
