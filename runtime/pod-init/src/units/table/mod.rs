//! The table in which the containers of a pod keep the state and the job of each unit.
//!
//! It is one file in a directory that all containers share, so it outlasts each of them. All read it.
//! Only the pod's first sidecar writes it, so that no unit can forge the state of another.

mod changes;
mod holder;
mod jobs;
mod pauses;
pub mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

pub use self::changes::{Answer, Change, Control, Effect};
pub use self::holder::Holder;
pub use self::jobs::Clearance;
pub use self::pauses::Pause;
pub use self::store::Store;

/// The time of the monotonic clock, which is the same in all containers of a pod.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic)
        .try_into()
        .unwrap_or_default()
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Table {
    /// When the first container started.
    pub booted: Option<Duration>,
    pub units: BTreeMap<String, Record>,
    /// The containers that have run at least once, each with the number of its runner's directory.
    pub containers: BTreeMap<String, u64>,
    /// The containers that were told to stop.
    pub leaving: BTreeSet<String>,
    /// By a number that the one who asked has chosen.
    pub pauses: BTreeMap<u64, Pause>,
    /// The containers whose runner is there at this moment.
    #[serde(skip)]
    pub running: BTreeSet<String>,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Record {
    pub state: State,
    pub job: Option<Job>,
    /// Whether the last job that ended has failed.
    pub job_failed: bool,
    /// The timer or path, or the unit with `OnFailure=` or `OnSuccess=`, that asked for the start.
    pub cause: Option<String>,
    pub outcome: Outcome,
    /// The unit starts again when the kubelet restarts its container.
    pub returns: bool,
    /// A stop job has ended it.
    pub was_stopped: bool,
    pub restarts: u32,
    pub invocation: String,
    /// The number in the unit's own container.
    pub main_pid: Option<i32>,
    /// `$EXIT_CODE` and `$EXIT_STATUS` of the main process.
    pub exit: Option<(String, String)>,
    /// What the service said with `STATUS=`.
    pub status: String,
    /// What outside the pod keeps its start job waiting, as a sentence.
    pub obstacle: Option<String>,
    /// When the unit last began to start, turned active, and ended.
    pub started: Option<Duration>,
    pub activated: Option<Duration>,
    pub ended: Option<Duration>,
    /// When a timer last elapsed, by the monotonic clock and since 1970.
    pub elapsed: Option<(Duration, Duration)>,
    /// The signals of `systemctl kill`, each with whether it is for the main process alone.
    pub signals: Vec<(i32, bool)>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub enum State {
    #[default]
    Inactive,
    Activating,
    Active,
    /// Active with no process, by `RemainAfterExit=`.
    Exited,
    Reloading,
    Deactivating,
    /// In the pause of `RestartSec=`.
    Restarting,
    Failed,
}

/// What the runner of a unit is yet to do with it.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Job {
    Start,
    Stop,
    /// Turns into [`Job::Start`] when the unit has stopped.
    Restart,
    Reload,
}

/// How a unit's last run ended. systemd calls this its result.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub enum Outcome {
    #[default]
    Success,
    /// A condition did not hold.
    Skipped,
    ExitCode,
    Signal,
    CoreDump,
    Timeout,
    Watchdog,
    Protocol,
    Resources,
    StartLimit,
    Assertion,
    Dependency,
}

impl State {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Active | Self::Exited | Self::Reloading)
    }

    pub fn is_down(self) -> bool {
        matches!(self, Self::Inactive | Self::Failed)
    }

    pub fn has_processes(self) -> bool {
        !self.is_down() && !matches!(self, Self::Exited | Self::Restarting)
    }

    /// systemd's `ActiveState`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inactive => "inactive",
            Self::Activating | Self::Restarting => "activating",
            Self::Active | Self::Exited => "active",
            Self::Reloading => "reloading",
            Self::Deactivating => "deactivating",
            Self::Failed => "failed",
        }
    }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Success | Self::Skipped)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Skipped => "exec-condition",
            Self::ExitCode => "exit-code",
            Self::Signal => "signal",
            Self::CoreDump => "core-dump",
            Self::Timeout => "timeout",
            Self::Watchdog => "watchdog",
            Self::Protocol => "protocol",
            Self::Resources => "resources",
            Self::StartLimit => "start-limit-hit",
            Self::Assertion => "assert",
            Self::Dependency => "dependency",
        }
    }
}

impl Record {
    pub fn is_to_start(&self) -> bool {
        matches!(self.job, Some(Job::Start | Job::Restart))
    }

    pub fn is_to_stop(&self) -> bool {
        matches!(self.job, Some(Job::Stop | Job::Restart))
    }

    /// Whether the unit neither runs nor is about to.
    pub fn is_idle(&self) -> bool {
        self.state.is_down() && self.job.is_none()
    }

    /// Ends this job, unless another one has taken its place.
    pub fn end_job(&mut self, job: Job, failed: bool) {
        if self.job == Some(job) {
            self.job = None;
            self.job_failed = failed;
        }
    }

    /// Does the part of a stop or restart job that is left when the unit is down.
    pub fn end_stop(&mut self) {
        self.was_stopped |= self.job == Some(Job::Stop);
        self.end_job(Job::Stop, false);
        if self.job == Some(Job::Restart) {
            self.job = Some(Job::Start);
        }
    }
}

impl Table {
    pub fn get(&self, unit: &str) -> Record {
        self.units.get(unit).cloned().unwrap_or_default()
    }

    pub fn record(&mut self, unit: &str) -> &mut Record {
        self.units.entry(unit.into()).or_default()
    }
}
