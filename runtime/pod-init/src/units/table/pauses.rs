//! The units that must not run for a while, since their data is being copied.

use std::collections::BTreeSet;
use std::time::Duration;

use pod_spec::native::Layout;
use serde::{Deserialize, Serialize};
use systemd_unit::ServiceType;

use super::{Job, Table, now};

/// How long after its pause a unit may take to start before its pod is not ready.
const RETURN: Duration = Duration::from_secs(30);

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Pause {
    pub units: BTreeSet<String>,
    pub until: Duration,
}

impl Table {
    /// Begins, renews or ends a pause. A job that runs may finish, and may need the daemons for that.
    /// Each daemon then gets a restart, whose second half waits. Its dependents keep running.
    pub(super) fn pause(&mut self, layout: &Layout, id: u64, pause: Pause) {
        let running = pause
            .units
            .iter()
            .filter(|it| self.has_processes(layout, it));
        let running: Vec<_> = running.filter(|_| now() < pause.until).collect();
        let is_job = |unit: &&String| {
            let service = layout.units.get(*unit).and_then(|it| it.service());
            service.is_some_and(|it| it.kind == ServiceType::Oneshot)
        };
        if !running.iter().any(is_job) {
            for unit in running {
                let record = self.record(unit);
                if !record.is_to_stop() {
                    record.job = Some(Job::Restart);
                }
            }
        }
        self.pauses.insert(id, pause);
        self.pauses.retain(|_, it| now() < it.until + RETURN);
    }

    /// The record of a container that was killed still says that its unit runs.
    pub fn has_processes(&self, layout: &Layout, unit: &str) -> bool {
        let container = layout.container_of(unit);
        self.get(unit).state.has_processes()
            && container.is_some_and(|it| self.running.contains(&it.name))
    }

    pub fn is_paused(&self, unit: &str) -> bool {
        self.pauses
            .values()
            .any(|it| now() < it.until && it.units.contains(unit))
    }

    /// The units whose absence leaves the pod ready, so that its other units go on serving.
    pub fn excused(&self) -> impl Iterator<Item = &String> {
        let recent = self.pauses.values().filter(|it| now() < it.until + RETURN);
        recent.flat_map(|it| &it.units)
    }
}
