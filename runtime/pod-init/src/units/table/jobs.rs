//! Which jobs a request leads to, and when each may run. These are the rules of `systemd.unit(5)`.

use pod_spec::native::{Container, Layout};
use systemd_unit::{Name, Relation, Restart, ServiceType};

use super::{Job, Outcome, State, Table, now};

/// Whether a start job can run.
#[derive(PartialEq)]
pub enum Clearance {
    Go,
    WaitFor(String),
    /// The job fails, since it needs this unit.
    Lacks(String),
}

impl Table {
    /// Enters the container. The first one gives every unit of the boot its start job. One that has
    /// run before takes up what its predecessor was doing.
    pub fn enter(&mut self, layout: &Layout, container: &Container, directory: u64) {
        if self.booted.is_none() {
            self.booted = Some(now());
            for unit in layout.graph.boot() {
                self.start_alone(layout, unit);
            }
        }
        self.leaving.remove(&container.name);
        if self
            .containers
            .insert(container.name.clone(), directory)
            .is_some()
        {
            for unit in container.units() {
                self.resume(layout, unit);
            }
        }
    }

    fn resume(&mut self, layout: &Layout, unit: &str) {
        let service = layout.units[unit].service();
        let record = self.record(unit);
        let before = record.state;
        if before == State::Exited {
            return;
        }
        let was_killed = before.has_processes();
        let restarts = service.is_some_and(|it| {
            !matches!(
                it.restart,
                Restart::No | Restart::OnSuccess | Restart::OnWatchdog
            )
        });
        // A job that kills its container would do so again, so it waits for its next occasion.
        let is_job = service.is_some_and(|it| it.kind == ServiceType::Oneshot)
            && !(restarts && layout.graph.starts_at_boot(unit));
        let goes_on = !before.is_down() && record.job != Some(Job::Stop) && !is_job;
        if was_killed && service.is_some() {
            (record.state, record.outcome) = (State::Failed, Outcome::Signal);
            (record.main_pid, record.ended) = (None, Some(now()));
            record.end_job(Job::Reload, true);
            if is_job {
                record.end_job(Job::Start, true);
            }
        } else if !before.is_down() {
            record.state = State::Inactive;
        }
        record.end_stop();
        let returns = std::mem::take(&mut record.returns) || goes_on;
        if was_killed && service.is_some() && (is_job || !restarts) {
            for other in layout.graph.related(unit, Relation::OnFailure) {
                self.trigger(layout, other, unit);
            }
        }
        if !returns {
            return;
        }
        if before == State::Restarting || was_killed && restarts {
            self.record(unit).restarts += 1;
            self.restart(layout, unit);
        } else {
            if was_killed && service.is_some() {
                self.release_bound(layout, unit, true);
            }
            self.start(layout, unit);
        }
    }

    /// Gives each unit of the container a stop job, and notes which of them were wanted.
    pub fn leave(&mut self, container: &Container) {
        self.leaving.insert(container.name.clone());
        for unit in container.units() {
            let record = self.record(unit);
            let is_wanted = !record.state.is_down() || record.is_to_start();
            record.returns |= is_wanted && record.job != Some(Job::Stop);
            record.job = Some(Job::Stop);
        }
    }

    /// Starts the unit and all that it pulls in.
    pub fn start(&mut self, layout: &Layout, unit: &str) {
        for unit in layout.graph.pulled_in(unit) {
            for other in layout.graph.conflicting(&unit) {
                if !self.get(other).is_idle() {
                    self.stop(layout, other);
                }
            }
            self.start_alone(layout, &unit);
        }
    }

    /// Starts the unit for a timer, a path, `OnFailure=` or `OnSuccess=`.
    pub fn trigger(&mut self, layout: &Layout, unit: &str, cause: &str) {
        self.start(layout, unit);
        if self.get(unit).is_to_start() {
            self.record(unit).cause = Some(cause.into());
        }
    }

    fn start_alone(&mut self, layout: &Layout, unit: &str) {
        if Name::new(unit).kind == "target" {
            self.record(unit).state = State::Active;
        }
        let Some(container) = layout.container_of(unit) else {
            return;
        };
        if self.leaving.contains(&container.name) {
            self.record(unit).returns |= layout.graph.starts_at_boot(unit);
            return;
        }
        let record = self.record(unit);
        record.job = match record.job {
            Some(Job::Stop | Job::Restart) => Some(Job::Restart),
            job if record.state.is_active() => job,
            _ => Some(Job::Start),
        };
    }

    /// Stops the unit and all that cannot run without it.
    pub fn stop(&mut self, layout: &Layout, unit: &str) {
        for unit in layout.graph.stopped_with(unit) {
            if Name::new(&unit).kind == "target" {
                self.record(&unit).state = State::Inactive;
            } else if layout.container_of(&unit).is_some() && !self.get(&unit).is_idle() {
                self.record(&unit).job = Some(Job::Stop);
            }
        }
    }

    /// Starts the unit anew, and with it those of its dependents that run.
    pub fn restart(&mut self, layout: &Layout, unit: &str) {
        self.restart_running(layout, unit);
        self.start(layout, unit);
    }

    /// Restarts those that run among the unit and its dependents.
    pub fn restart_running(&mut self, layout: &Layout, unit: &str) {
        for unit in layout.graph.stopped_with(unit) {
            let record = self.get(&unit);
            let runs = record.state.is_active() || record.state == State::Activating;
            if runs && record.job != Some(Job::Stop) && layout.container_of(&unit).is_some() {
                self.record(&unit).job = Some(Job::Restart);
            }
        }
    }

    pub fn reload(&mut self, layout: &Layout, unit: &str) {
        for unit in layout.graph.reloaded_with(unit) {
            let service = layout.units.get(&unit).and_then(|it| it.service());
            if service.is_some_and(|it| it.can_reload()) && self.get(&unit).state.is_active() {
                self.record(&unit).job.get_or_insert(Job::Reload);
            }
        }
    }

    /// Stops the units with `BindsTo=` on one that has ended by itself. If it `returns`, so do they.
    pub fn release_bound(&mut self, layout: &Layout, unit: &str, returns: bool) {
        for bound in layout.graph.relating(unit, Relation::BindsTo) {
            match returns {
                true => self.restart_running(layout, bound),
                false => self.stop(layout, bound),
            }
        }
    }

    /// Whether an active unit has `Upholds=` on this one.
    pub fn is_upheld(&self, layout: &Layout, unit: &str) -> bool {
        let upholders = layout.graph.relating(unit, Relation::Upholds);
        upholders.iter().any(|it| {
            let record = self.get(it);
            record.state.is_active() && !record.is_to_stop()
        })
    }

    pub fn clearance(&self, layout: &Layout, unit: &str) -> Clearance {
        if self.is_paused(unit) {
            return Clearance::WaitFor("the end of an export or import".into());
        }
        let required = layout.graph.required(unit);
        for other in layout.graph.earlier(unit) {
            let Some(container) = layout.container_of(other) else {
                continue;
            };
            let record = self.get(other);
            if record.is_to_start() || record.is_to_stop() {
                return Clearance::WaitFor(other.into());
            }
            if !required.contains(other) {
                continue;
            }
            // systemd would fail the job. Here the kubelet brings the other unit back.
            let is_killed =
                record.state == State::Active && !self.running.contains(&container.name);
            let is_changing = matches!(record.state, State::Restarting | State::Deactivating);
            if is_killed || record.returns || is_changing {
                return Clearance::WaitFor(other.into());
            }
            if record.job_failed && !record.state.is_active() {
                return Clearance::Lacks(other.into());
            }
        }
        for other in layout.graph.related(unit, Relation::Requisite) {
            let record = self.get(other);
            if layout.container_of(other).is_some() && record.is_idle() {
                return Clearance::Lacks(other.into());
            }
        }
        match self.stops_first(layout, unit) {
            Some(other) => Clearance::WaitFor(other.into()),
            None => Clearance::Go,
        }
    }

    /// A unit that is later in the order and has yet to stop.
    pub fn stops_first<'a>(&self, layout: &'a Layout, unit: &'a str) -> Option<&'a str> {
        layout.graph.later(unit).find(|other| {
            let container = layout.container_of(other);
            self.get(other).is_to_stop()
                && container.is_some_and(|it| self.running.contains(&it.name))
        })
    }

    /// Whether a unit that is later in the order lives in a container that was not told to stop.
    pub fn has_staying_successor(&self, layout: &Layout, unit: &str) -> bool {
        let containers = layout.graph.later(unit);
        containers
            .filter_map(|other| layout.container_of(other))
            .any(|it| self.running.contains(&it.name) && !self.leaving.contains(&it.name))
    }
}
