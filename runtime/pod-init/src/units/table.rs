//! The table in which the containers of a pod keep the state and the job of each unit.
//!
//! It is one file in a directory that all containers share, so it outlasts each of them. Whoever
//! changes it holds a lock meanwhile, and then wakes the runner of every container.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::files;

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
    /// The containers that have run at least once.
    pub containers: BTreeSet<String>,
    /// The containers that were told to stop.
    pub leaving: BTreeSet<String>,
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

/// The directory that holds the table, and the sockets of the runners.
pub struct Store(PathBuf);

impl Store {
    pub fn new(directory: PathBuf) -> Self {
        Self(directory)
    }

    /// Containers of all users write here, so the caller's umask must be 0.
    pub fn create(&self, container: &str) -> Result<()> {
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o777)
            .create(&self.0);
        made.with_context(|| format!("cannot make {}", self.0.display()))?;
        let _ = fs::remove_file(self.ready_mark(container));
        let link = self.file(container, "namespace");
        let _ = fs::remove_file(&link);
        Ok(symlink(fs::read_link("/proc/self/ns/pid")?, link)?)
    }

    pub fn read(&self) -> Result<Table> {
        let path = self.0.join("table.json");
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Table::default()),
            bytes => anyhow::Ok(serde_json::from_slice(&bytes?)?),
        };
        let mut table = read().with_context(|| format!("cannot read {}", path.display()))?;
        let containers = table.containers.iter();
        table.running = containers.filter(|it| self.is_bound(it)).cloned().collect();
        Ok(table)
    }

    /// Changes the table in one step, and returns what it has become.
    pub fn update(&self, change: impl FnOnce(&mut Table)) -> Result<Table> {
        let lock = File::open(&self.0).and_then(|it| it.lock().map(|()| it));
        let _lock = lock.with_context(|| format!("cannot lock {}", self.0.display()))?;
        let mut table = self.read()?;
        change(&mut table);
        let bytes = serde_json::to_vec(&table)?;
        if files::replace(&self.0.join("table.json"), &bytes, 0o644)? {
            let sender = UnixDatagram::unbound()?;
            sender.set_nonblocking(true)?;
            for container in &table.containers {
                // A runner that is gone needs no call, and neither does one whose queue is full.
                let _ = sender.send_to(&[0], self.file(container, "wake"));
            }
        }
        Ok(table)
    }

    pub fn file(&self, container: &str, purpose: &str) -> PathBuf {
        self.0.join(format!("{container}.{purpose}"))
    }

    /// This file exists once the container has been ready since its start.
    pub fn ready_mark(&self, container: &str) -> PathBuf {
        self.file(container, "was-ready")
    }

    /// The kernel closes this socket when the runner ends, however that comes about.
    fn is_bound(&self, container: &str) -> bool {
        UnixDatagram::unbound()
            .and_then(|it| it.connect(self.file(container, "wake")))
            .is_ok()
    }

    /// Whether this process is in that container, so that both number processes alike.
    pub fn is_near(&self, container: &str) -> bool {
        let own = fs::read_link("/proc/self/ns/pid").ok();
        own.is_some() && own == fs::read_link(self.file(container, "namespace")).ok()
    }

    /// Binds a socket of a container's runner, in place of the one that its predecessor left.
    pub fn bind(&self, container: &str, purpose: &str) -> Result<UnixDatagram> {
        let path = self.file(container, purpose);
        let is_taken = UnixDatagram::unbound()?.connect(&path).is_ok();
        ensure!(!is_taken, "the container {container} has a runner already");
        let _ = fs::remove_file(&path);
        let socket = UnixDatagram::bind(&path);
        let socket = socket.with_context(|| format!("cannot bind {}", path.display()))?;
        socket.set_nonblocking(true)?;
        Ok(socket)
    }
}
