//! The rotation of logs and the removal of old files, for which a machine has two timers.
//!
//! They run in the container of the unit whose files they are. Only there can a rule of logrotate
//! signal the unit's process, and only there is the unit's private `/tmp`.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use pod_spec::native::{Container, Rotation};
use rustix::fs::{Access, access};
use systemd_unit::Service;

use super::context::Variables;
use super::table::now;
use super::{Pod, processes};
use crate::log::say;

const HOUR: Duration = Duration::from_secs(3600);
/// When each first runs after the start of the container, and then how often. A pod may be replaced
/// more often than each hour.
const ROTATION: (Duration, Duration) = (Duration::from_secs(10), HOUR);
const CLEANING: (Duration, Duration) = (Duration::from_secs(15 * 60), HOUR.saturating_mul(24));

pub struct Upkeep<'a> {
    pod: &'a Pod,
    container: &'a Container,
    /// The runner's own.
    directory: PathBuf,
    rotations: &'a [Rotation],
    next_rotation: Option<Duration>,
    next_cleaning: Duration,
    /// The commands that are due. They run one after the other.
    queue: VecDeque<Vec<String>>,
}

impl<'a> Upkeep<'a> {
    pub fn new(pod: &'a Pod, container: &'a Container, directory: PathBuf) -> Self {
        let rotations = pod.native.rotations.get(&container.unit);
        Self {
            pod,
            container,
            directory,
            rotations: rotations.map_or(&[], Vec::as_slice),
            next_rotation: rotations.map(|_| now() + ROTATION.0),
            next_cleaning: now() + CLEANING.0,
            queue: VecDeque::new(),
        }
    }

    pub fn deadline(&self) -> Duration {
        let rotation = self.next_rotation.unwrap_or(Duration::MAX);
        rotation.min(self.next_cleaning)
    }

    /// A unit that `is_changing` may still have the PID file of its last run, so nothing starts then.
    pub fn serve(&mut self, is_changing: bool) {
        if self.next_rotation.is_some_and(|it| now() >= it) {
            self.next_rotation = Some(now() + ROTATION.1);
            for rotation in self.rotations {
                let state = self.state_of(rotation).display().to_string();
                let command = rotation.command.iter().cloned();
                self.queue.push_back(command.chain([state]).collect());
            }
        }
        if now() >= self.next_cleaning {
            self.next_cleaning = now() + CLEANING.1;
            let command = ["/bin/systemd-tmpfiles", "--clean"];
            self.queue.push_back(command.map(String::from).into());
        }
        if !is_changing
            && !processes::has_outsider()
            && let Some(command) = self.queue.pop_front()
            && let Err(error) = self.spawn(command)
        {
            say(format_args!("{error:#}"));
        }
    }

    /// The dates lie beside the logs, so that they last as long as those do.
    fn state_of(&self, rotation: &Rotation) -> PathBuf {
        let name = format!(".pod-roles.logrotate-{}", rotation.name);
        match access(&rotation.directory, Access::WRITE_OK) {
            Ok(()) => rotation.directory.join(name),
            Err(_) => self.directory.join(name),
        }
    }

    /// The command has the ids of the container, and of the unit's variables only its `PATH`.
    fn spawn(&self, command: Vec<String>) -> Result<()> {
        let (mut context, plain) = (self.pod.context(self.container), Service::default());
        let environment = context.service.environment.iter();
        let path: Variables = environment.filter(|it| it.0 == "PATH").cloned().collect();
        context.service = &plain;
        let variables = context.variables(path)?;
        let launch = context.launch(&command[0].clone(), command, variables, true)?;
        processes::set_outsider(launch.spawn(&plain, &[])?.0);
        Ok(())
    }
}
