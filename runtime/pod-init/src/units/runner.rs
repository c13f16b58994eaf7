//! The first process of a unit's container. It runs the jobs that the table holds for its units.

use std::collections::VecDeque;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use pod_spec::native::Container;
use rustix::fs::Mode;
use rustix::process::{self, Pid};
use systemd_unit::{Exit, Name, Service, ServiceType};

use super::activation::{Activation, End};
use super::events::EventLoop;
use super::notify::{Mailbox, Message};
use super::ready::has_settled;
use super::table::{Clearance, Effect, Job, Outcome, Record, State, Table, now, store};
use super::triggers::Triggers;
use super::upkeep::Upkeep;
use super::{Pod, conditions, processes};
use crate::data::replace::Recovery;
use crate::init::{STOP, Stoppable, TICK};
use crate::log::{Status, say};
use crate::volumes::scratch::{self, Keep};
use crate::{busy, syslog, volumes, waits};

/// The kubelet signals the containers of a pod that it deletes at about the same time. If this long
/// has passed and others have no signal yet, it stops this container alone.
const SAME_TIME: Duration = Duration::from_secs(3);
/// The longest sleep. It bounds how late a timer is after the clock was set.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub struct Runner<'a> {
    pub pod: &'a Pod,
    pub container: &'a Container,
    pub service: &'a Service,
    /// The table as it was last seen.
    pub table: Table,
    pub triggers: Triggers<'a>,
    pub event_loop: EventLoop,
    upkeep: Upkeep<'a>,
    imports: Recovery,
    departure: Departure,
    /// How long its stop may wait for requests in flight.
    drain: Duration,
    /// The number of its directory.
    directory: u64,
    /// The recent starts, for the start limit.
    starts: VecDeque<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Departure {
    Staying,
    /// It was told to stop at this time. It lets requests end, and learns whether the whole pod stops.
    Listening(Duration),
    Leaving,
}

/// What happened to the service's processes during one wait.
#[derive(Default)]
pub struct Events {
    pub messages: Vec<Message>,
    pub exits: Vec<(Pid, Exit)>,
    /// Each with whether it is for the main process alone.
    pub signals: Vec<(i32, bool)>,
}

pub fn run(pod: &Pod, container: &Container, drain: Duration) -> Result<ExitCode> {
    let log = Stoppable::new().and_then(|_stoppable| syslog::Reader::open(container))?;
    let _boot = scratch::join_boot();
    let _volumes = volumes::enter(&pod.native, &pod.layout, container)?;
    process::umask(Mode::empty());
    process::set_child_subreaper(Some(process::getpid()))?;
    let directory = Stoppable::new().and_then(|_stoppable| pod.store.claim(&container.name))?;
    let own = pod.store.directory(directory);
    let (wake, path) = (
        store::bind(&own.join(store::WAKE))?,
        own.join(store::NOTIFY),
    );
    let mailbox = Mailbox::new(store::bind(&path)?, path, container.identity.uid)?;
    let service = pod.layout.service(container);
    let for_all = container
        .is_per_connection
        .then(|| service.for_all_connections());
    let mut runner = Runner {
        pod,
        container,
        service: for_all.as_ref().unwrap_or(service),
        event_loop: EventLoop::new(wake, mailbox, log)?,
        table: pod.store.read()?,
        directory,
        triggers: Triggers::new(pod, container),
        upkeep: Upkeep::new(pod, container, own),
        imports: Recovery::new(pod, container),
        departure: Departure::Staying,
        drain,
        starts: VecDeque::new(),
    };
    runner.imports.finish_own();
    runner.enter()?;
    runner.run().map(ExitCode::from)
}

impl<'a> Runner<'a> {
    pub fn unit(&self) -> &'a str {
        &self.container.unit
    }

    /// Takes the container's place in the table, after what systemd does for a service that was killed.
    fn enter(&mut self) -> Result<()> {
        let (pod, container) = (self.pod, self.container);
        if self.record().state.has_processes() {
            Activation::after_kill(self)?;
            self.triggers = Triggers::new(pod, container);
        }
        let is_leaving = self.departure != Departure::Staying;
        let mut effects = vec![Effect::Enter(self.directory)];
        effects.extend(is_leaving.then_some(Effect::Leave));
        self.update(|_, _| effects.clone())
    }

    pub fn record(&self) -> Record {
        self.table.get(self.unit())
    }

    fn update(&mut self, change: impl FnMut(&Table, &mut Record) -> Vec<Effect>) -> Result<()> {
        self.table = self.pod.store.update(self.unit(), change)?;
        Ok(())
    }

    pub fn publish(&mut self, change: impl FnMut(&mut Record)) -> Result<()> {
        self.table = self.pod.store.publish(self.unit(), change)?;
        Ok(())
    }

    /// Starts again what the service upholds, and what has ended while it was starting.
    pub fn start_upheld(&mut self) -> Result<()> {
        self.update(|_, _| vec![Effect::StartUpheld])
    }

    /// Whether the service has a stop job whose turn has come.
    pub fn must_stop(&self) -> bool {
        self.record().is_to_stop()
            && !matches!(self.departure, Departure::Listening(_))
            && self
                .table
                .stops_first(&self.pod.layout, self.unit())
                .is_none()
    }

    /// Sleeps until something happens, at most until `deadline`, and serves the triggers.
    pub fn wait(&mut self, deadline: Option<Duration>) -> Result<Events> {
        // No message tells that a container was killed, so a job looks again by itself.
        let has_job = self
            .container
            .units()
            .any(|it| self.table.get(it).job.is_some());
        let is_listening = matches!(self.departure, Departure::Listening(_));
        let longest = if has_job || is_listening {
            TICK
        } else {
            LONGEST_SLEEP
        };
        let deadlines = deadline
            .into_iter()
            .chain(self.triggers.deadline(&self.table))
            .chain([self.upkeep.deadline()]);
        let time = deadlines
            .map(|it| it.saturating_sub(now()))
            .fold(longest, Duration::min);
        self.event_loop
            .wait(&self.triggers.files(&self.table), time)?;

        let mut events = Events::default();
        let signals = self.event_loop.signals();
        events.exits = processes::reap();
        events.messages = std::iter::from_fn(|| self.event_loop.mailbox.receive()).collect();
        self.table = self.pod.store.read()?;
        for signal in signals {
            if STOP.contains(&signal) {
                self.leave()?;
            } else if signal != signal_hook::consts::SIGCHLD {
                events.signals.push((signal, true));
            }
        }
        if !self.record().signals.is_empty() {
            let mut sent = Vec::new();
            self.publish(|record| sent = std::mem::take(&mut record.signals))?;
            events.signals.extend(sent);
        }
        self.listen()?;
        self.triggers.serve(&mut self.table)?;
        let record = self.record();
        let is_steady =
            record.job.is_none() && (record.state.is_active() || record.state.is_down());
        self.upkeep.serve(!is_steady);
        self.imports.finish_own();
        Ok(events)
    }

    fn leave(&mut self) -> Result<()> {
        if self.departure != Departure::Staying {
            return Ok(());
        }
        self.departure = Departure::Listening(now());
        self.update(|_, _| vec![Effect::Leave])
    }

    fn listen(&mut self) -> Result<()> {
        let Departure::Listening(since) = self.departure else {
            return Ok(());
        };
        // An exit may just have let a connection in, and claims to be busy only then.
        if now() < since + self.drain && (now() < since + TICK || busy::is_claimed()) {
            return Ok(());
        }
        let (layout, unit) = (&self.pod.layout, self.unit());
        if self.table.has_staying_successor(layout, unit) {
            if now() < since + SAME_TIME {
                return Ok(());
            }
            self.update(|_, _| vec![Effect::RestartRunning])?;
        }
        self.departure = Departure::Leaving;
        Ok(())
    }

    /// Returns the status with which the container ends.
    fn run(&mut self) -> Result<u8> {
        let mut status = 0;
        let mut waiting = Status::default();
        self.triggers.serve(&mut self.table)?;
        loop {
            let record = self.record();
            let end = if record.state == State::Exited {
                Some(Activation::resume(self)?)
            } else if self.must_stop() {
                self.publish(Record::end_stop)?;
                continue;
            } else if record.job == Some(Job::Start) {
                if volumes::has_stale_bind(&self.pod.native, &self.pod.layout, self.container) {
                    say("a directory of BindPaths= is a new one, so this container starts again");
                    return Ok(0);
                }
                self.start(&mut waiting)?
            } else if record.job == Some(Job::Reload) {
                self.publish(|record| record.end_job(Job::Reload, true))?;
                continue;
            } else {
                None
            };
            if let Some(end) = end {
                status = end.status();
                if self.conclude(&end)? {
                    return Ok(status);
                }
                continue;
            }
            if self.departure == Departure::Leaving && record.job.is_none() {
                self.triggers.stop(&mut self.table)?;
                return Ok(status);
            }
            if record.job.is_none() && self.triggers.has_failed(&self.table) {
                return Ok(1);
            }
            self.wait(None)?;
        }
    }

    /// Runs the service from its start to its end. Returns `None` if it is not its turn yet.
    fn start(&mut self, waiting: &mut Status) -> Result<Option<End>> {
        let (layout, name) = (&self.pod.layout, self.unit());
        let refusal = match self.table.clearance(layout, name) {
            Clearance::WaitFor(other) => {
                waiting.set(format!("{name} waits for {other}"));
                return Ok(None);
            }
            Clearance::Lacks(other) => {
                say(format_args!("{name} cannot start without {other}"));
                Some(Outcome::Dependency)
            }
            Clearance::Go => {
                let obstacle = self.imports.obstacle(name);
                let obstacle = obstacle.or_else(|| waits::obstacle(&self.pod.document, name));
                if obstacle != self.record().obstacle {
                    self.publish(|record| record.obstacle.clone_from(&obstacle))?;
                    // The table is a newer one now, so the job must be looked at again.
                    return Ok(None);
                }
                if let Some(line) = obstacle {
                    waiting.set(line);
                    return Ok(None);
                }
                conditions::refusal(&layout.units[name]).or_else(|| self.count_start())
            }
        };
        waiting.set(String::new());
        match refusal {
            Some(outcome) => Ok(Some(End::refused(outcome))),
            None => {
                self.empty_private_tmp();
                Activation::run(self).map(Some)
            }
        }
    }

    /// systemd makes a new one, unless a unit that shares it is running.
    fn empty_private_tmp(&self) {
        let (own, containers) = (self.container, &self.pod.layout.containers);
        let mut sharers = containers
            .iter()
            .filter(|it| it.private_tmp == own.private_tmp);
        let is_in_use = sharers.any(|it| it != own && !self.table.get(&it.unit).state.is_down());
        for directory in ["/tmp", "/var/tmp"].map(Path::new) {
            let is_volume = self.pod.native.files.volume_at(directory).is_some()
                || self.service.binds.iter().any(|it| it.target == directory);
            // Outside a pod these are the directories of the machine.
            let is_own = self.event_loop.is_in_pod() && !is_volume;
            if own.private_tmp.is_some() && is_own && !is_in_use {
                scratch::clear(directory, &|_, _| Keep::Nothing);
            }
        }
    }

    fn count_start(&mut self) -> Option<Outcome> {
        let limit = self.pod.layout.units[self.unit()].start_limit;
        self.starts.retain(|&start| now() - start < limit.interval);
        if limit.burst == 0 {
            return None;
        }
        if self.starts.len() >= limit.burst {
            say(format_args!("{} was started too often", self.unit()));
            return Some(Outcome::StartLimit);
        }
        self.starts.push_back(now());
        None
    }

    /// Does what follows the end of the service. Returns whether the container ends.
    fn conclude(&mut self, end: &End) -> Result<bool> {
        let (layout, unit) = (&self.pod.layout, self.unit());
        let is_failure = end.outcome.is_failure();
        let is_needed = self.pod.depends_on(self.container);
        let (asks_for_restart, is_loss) = (end.asks_for_restart(self.service), self.is_loss(end));
        // The kubelet counts the crash of a daemon that was up, and keeps its log. Sockets have
        // to stay open, and a daemon that is not up yet is better off without the kubelet's pauses.
        let hands_over = is_needed
            && is_failure
            && !self.triggers.has_sockets()
            && has_settled(self.service, &self.record());
        // Kubernetes counts the restarts of containers, so that of a role's service shows there.
        let is_of_role = self.pod.document.service.as_deref() == Some(Name::new(unit).stem);
        let restarts_container = is_of_role
            && end.has_run
            && self.record().job == Some(Job::Restart)
            && !self.table.is_paused(unit);
        self.update(|table, record| {
            let restarts = asks_for_restart || end.has_run && table.is_upheld(layout, unit);
            let is_needed_again = is_needed && !restarts && is_loss;
            let is_stopped = record.is_to_stop();
            // A job that came while the service was on its way down is for the next run.
            if !end.has_started {
                record.end_job(Job::Start, is_failure);
            }
            record.end_job(Job::Reload, true);
            (record.outcome, record.main_pid, record.cause) = (end.outcome, None, None);
            record.ended = end.has_run.then(now).or(record.ended);
            record.state = match (restarts && !is_stopped, end.is_failed_state()) {
                (true, _) => State::Restarting,
                (false, true) => State::Failed,
                (false, false) => State::Inactive,
            };
            if is_stopped {
                record.end_stop();
                return Vec::new();
            }
            record.returns = is_needed_again;
            let hook = match is_failure {
                true => Some(Effect::OnFailure),
                false => end.has_run.then_some(Effect::OnSuccess),
            };
            let mut effects = vec![Effect::ReleaseBound(restarts || is_needed_again)];
            effects.extend(hook.filter(|_| !restarts));
            effects
        })?;
        if is_failure {
            say(format_args!("{unit} has failed: {}", end.outcome.name()));
        } else if end.has_run {
            say(format_args!("{unit} has ended"));
        }
        match self.record() {
            _ if restarts_container => Ok(true),
            record if record.state == State::Restarting => self.restart(hands_over),
            record => Ok(record.returns && self.departure == Departure::Staying),
        }
    }

    /// Whether the pod is left without a daemon that a restart of the container can bring back. A
    /// plain program that ends with success has done its work, and a socket brings its service back.
    /// A oneshot runs once however it ends, so what requires one that has failed cannot start.
    fn is_loss(&self, end: &End) -> bool {
        let is_done = match self.service.kind {
            _ if end.outcome == Outcome::Dependency => return false,
            ServiceType::Oneshot => return false,
            ServiceType::Simple | ServiceType::Exec => matches!(end.exit, Some(Exit::Status(_))),
            _ => false,
        };
        end.outcome.is_failure() || end.has_run && !is_done && !self.triggers.has_sockets()
    }

    /// Waits for `RestartSec=`. Returns whether the container ends, so that the kubelet restarts.
    fn restart(&mut self, hands_over: bool) -> Result<bool> {
        let unit = self.unit();
        let delay = self.service.restart_delay(self.record().restarts);
        say(format_args!("{unit} starts again in {delay:?}"));
        let deadline = now().saturating_add(delay);
        while now() < deadline && !self.record().is_to_stop() {
            self.wait(Some(deadline))?;
        }
        if hands_over && !self.record().is_to_stop() {
            return Ok(true);
        }
        self.update(|_, record| {
            record.state = State::Inactive;
            if record.is_to_stop() {
                return Vec::new();
            }
            record.restarts += 1;
            vec![Effect::Restart]
        })?;
        Ok(false)
    }
}
