//! The timers, sockets and paths of a container. Each starts a unit when its occasion comes.

mod path;
mod socket;
mod timer;

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use pod_spec::native::Container;
use systemd_unit::{Body, Unit};

use self::path::Watcher;
use self::socket::Listeners;
use self::timer::Alarm;
use super::table::{Clearance, Effect, Job, Outcome, Record, State, Table, now};
use super::{Pod, conditions};
use crate::log::say;

/// A trigger fails when it fires more often than this, since its service then does not do its part.
const LIMIT: (usize, Duration) = (200, Duration::from_secs(2));

pub struct Triggers<'a> {
    pod: &'a Pod,
    container: &'a Container,
    all: Vec<Trigger<'a>>,
}

struct Trigger<'a> {
    unit: &'a Unit,
    /// The unit that it starts.
    target: String,
    /// `None` while the unit is not active.
    armed: Option<Armed<'a>>,
    firings: Vec<Duration>,
}

enum Armed<'a> {
    Timer(Alarm<'a>),
    Socket(Listeners<'a>),
    Path(Watcher<'a>),
}

impl<'a> Triggers<'a> {
    pub fn new(pod: &'a Pod, container: &'a Container) -> Self {
        let trigger = |name| {
            let unit: &Unit = &pod.layout.units[name];
            let target = unit.triggers().unwrap_or_default();
            Trigger {
                unit,
                target: pod.layout.graph.resolve(&target).into(),
                armed: None,
                firings: Vec::new(),
            }
        };
        Self {
            pod,
            container,
            all: container.triggers.iter().map(trigger).collect(),
        }
    }

    /// The triggers that may fire now: the others wait until their unit is down.
    fn waiting(&self, table: &Table) -> impl Iterator<Item = (&Trigger<'a>, &Armed<'a>)> {
        let waiting = self.all.iter().filter(|it| it.may_fire(table));
        waiting.filter_map(|it| Some((it, it.armed.as_ref()?)))
    }

    /// When the next timer elapses, or a path fires that need not wait for a change.
    pub fn deadline(&self, table: &Table) -> Option<Duration> {
        let deadlines = self.waiting(table).map(|(trigger, armed)| match armed {
            Armed::Timer(alarm) => alarm.due(table, &trigger.target),
            Armed::Path(watcher) => watcher.deadline(),
            Armed::Socket(_) => None,
        });
        deadlines.flatten().min()
    }

    /// The files that can be read when a trigger has something to do.
    pub fn files(&self, table: &Table) -> Vec<BorrowedFd<'_>> {
        let mut files = Vec::new();
        for trigger in &self.all {
            match &trigger.armed {
                Some(Armed::Socket(listeners)) if trigger.may_fire(table) => {
                    files.extend(listeners.files());
                }
                Some(Armed::Path(watcher)) => files.push(watcher.file()),
                _ => {}
            }
        }
        files
    }

    /// Runs the triggers' own jobs, and fires those whose occasion has come.
    pub fn serve(&mut self, table: &mut Table) -> Result<()> {
        // One trigger may be next in the order after another.
        while self.run_jobs(table)? {}
        for trigger in &mut self.all {
            trigger.fire(self.pod, self.container, table)?;
        }
        Ok(())
    }

    /// Returns whether any job has ended.
    fn run_jobs(&mut self, table: &mut Table) -> Result<bool> {
        let mut has_changed = false;
        for trigger in &mut self.all {
            has_changed |= trigger.run_job(self.pod, self.container, table)?;
        }
        Ok(has_changed)
    }

    /// Ends the triggers of a container that ends.
    pub fn stop(&mut self, table: &mut Table) -> Result<()> {
        let mut triggers = self.all.iter_mut();
        triggers.try_for_each(|trigger| trigger.stop(self.pod, table))
    }

    /// Whether only a restart of the container can bring a trigger back that the pod needs.
    pub fn has_failed(&self, table: &Table) -> bool {
        let mut triggers = self.container.triggers.iter();
        !self.pod.is_exempt(self.container)
            && triggers.any(|it| table.get(it).returns && table.get(it).state == State::Failed)
    }

    pub fn has_sockets(&self) -> bool {
        let mut triggers = self.all.iter();
        triggers.any(|it| matches!(it.armed, Some(Armed::Socket(_))))
    }

    /// The sockets for the service, each with its name.
    pub fn sockets(&self) -> Result<Vec<(&str, BorrowedFd<'_>)>> {
        let is_non_blocking = self.pod.layout.service(self.container).non_blocking;
        let mut sockets = Vec::new();
        for trigger in &self.all {
            if let Some(Armed::Socket(listeners)) = &trigger.armed {
                let name = listeners.name().unwrap_or(&trigger.unit.name);
                for file in listeners.files() {
                    rustix::io::ioctl_fionbio(file, is_non_blocking)?;
                    sockets.push((name, file));
                }
            }
        }
        Ok(sockets)
    }

    /// The path for which this unit has last fired.
    pub fn changed_path(&self, unit: &str) -> Option<&Path> {
        match &self.all.iter().find(|it| it.unit.name == unit)?.armed {
            Some(Armed::Path(watcher)) => watcher.cause,
            _ => None,
        }
    }
}

impl<'a> Trigger<'a> {
    fn may_fire(&self, table: &Table) -> bool {
        let is_free = table.get(&self.target).is_idle() || self.may_accept(table);
        is_free && table.get(&self.unit.name).job.is_none()
    }

    /// With `Accept=`, the first client starts what all instances share, and then each gets its own.
    fn may_accept(&self, table: &Table) -> bool {
        let target = table.get(&self.target);
        matches!(&self.unit.body, Body::Socket(socket) if socket.accept)
            && target.state.is_active()
            && target.job.is_none()
    }

    fn publish(&self, pod: &Pod, table: &mut Table, change: impl FnMut(&mut Record)) -> Result<()> {
        *table = pod.store.publish(&self.unit.name, change)?;
        Ok(())
    }

    fn run_job(&mut self, pod: &'a Pod, container: &Container, table: &mut Table) -> Result<bool> {
        let name = &self.unit.name;
        let record = table.get(name);
        if record.is_to_stop() {
            let is_due = table.stops_first(&pod.layout, name).is_none();
            return is_due
                .then(|| self.stop(pod, table))
                .transpose()
                .map(|it| it.is_some());
        }
        if record.job != Some(Job::Start) {
            return Ok(false);
        }
        let refusal = match table.clearance(&pod.layout, name) {
            Clearance::WaitFor(_) => return Ok(false),
            Clearance::Lacks(other) => {
                say(format_args!("{name} cannot start without {other}"));
                Some(Outcome::Dependency)
            }
            Clearance::Go => conditions::refusal(self.unit),
        };
        let outcome = refusal.unwrap_or_else(|| match self.arm(pod, container) {
            Ok(()) => Outcome::Success,
            Err(error) => {
                say(format_args!("{name} cannot start: {error:#}"));
                Outcome::Resources
            }
        });
        self.end(pod, table, outcome)?;
        Ok(true)
    }

    /// Publishes that the unit is active, was skipped, or has failed.
    fn end(&self, pod: &Pod, table: &mut Table, outcome: Outcome) -> Result<()> {
        self.publish(pod, table, |record| {
            record.outcome = outcome;
            record.state = match outcome {
                Outcome::Success => State::Active,
                Outcome::Skipped => State::Inactive,
                _ => State::Failed,
            };
            // After a restart of the container, a timer counts on from its first start.
            if record.was_stopped && !record.returns || record.activated.is_none() {
                record.activated = Some(now());
            }
            record.returns = outcome.is_failure() && outcome != Outcome::Dependency;
            record.was_stopped = false;
            record.end_job(Job::Start, outcome.is_failure());
        })
    }

    fn arm(&mut self, pod: &'a Pod, container: &Container) -> Result<()> {
        let name = &self.unit.name;
        self.armed = match &self.unit.body {
            Body::Timer(timer) => Some(Armed::Timer(Alarm::new(pod, container, name, timer)?)),
            Body::Socket(socket) => Some(Armed::Socket(Listeners::open(&pod.native, socket)?)),
            Body::Path(watch) => {
                let files = &pod.native.files;
                let is_shared = |path: &Path| {
                    let real = path.ancestors().find_map(|it| it.canonicalize().ok());
                    let mut paths = [path].into_iter().chain(real.as_deref());
                    paths.any(|it| files.volume_at(it).is_some_and(|it| it.shared))
                };
                let polls = watch.paths.iter().any(|it| is_shared(&it.1));
                Some(Armed::Path(Watcher::new(watch, polls)?))
            }
            _ => None,
        };
        Ok(())
    }

    fn stop(&mut self, pod: &Pod, table: &mut Table) -> Result<()> {
        self.armed = None;
        self.publish(pod, table, |record| {
            record.state = State::Inactive;
            record.end_stop();
        })
    }

    fn fire(&mut self, pod: &Pod, container: &Container, table: &mut Table) -> Result<()> {
        let (may_fire, may_accept) = (self.may_fire(table), self.may_accept(table));
        let mut elapsed = None;
        let fires = match &mut self.armed {
            None => false,
            Some(Armed::Socket(listeners)) if may_fire && may_accept => {
                listeners.accept(container);
                false
            }
            Some(Armed::Socket(listeners)) => may_fire && listeners.has_client(),
            Some(Armed::Path(watcher)) => watcher.check(may_fire),
            Some(Armed::Timer(alarm)) => {
                let is_due =
                    may_fire && alarm.due(table, &self.target).is_some_and(|it| it <= now());
                elapsed = is_due.then(|| alarm.elapse());
                is_due
            }
        };
        if !fires {
            return Ok(());
        }
        let name = &self.unit.name;
        self.firings.retain(|&it| now() - it < LIMIT.1);
        self.firings.push(now());
        if self.firings.len() > LIMIT.0 {
            say(format_args!(
                "{name} has failed, since it fires without end"
            ));
            self.armed = None;
            return self.end(pod, table, Outcome::StartLimit);
        }
        *table = pod.store.update(name, |_, record| {
            record.elapsed = elapsed;
            vec![Effect::Fire]
        })?;
        Ok(())
    }
}
