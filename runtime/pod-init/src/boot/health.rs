//! Which of a pod's own units are not up, and whether waiting can mend that.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::systemd::UnitStatus;

/// How long a daemon must have run to be up: after its first start, and after a restart by
/// systemd. A unit that crashes over and over is `active` between its crashes.
const SETTLED: Duration = Duration::from_secs(2);
const SETTLED_AFTER_RESTART: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq)]
pub struct Trouble {
    pub message: String,
    /// systemd will not start the unit again.
    pub is_final: bool,
}

/// The names of `systemd.services` that the probes of a pod look at.
pub struct Watched<'a> {
    pub own: &'a BTreeSet<String>,
    pub exempt: &'a BTreeSet<String>,
}

impl Watched<'_> {
    /// Patterns for every unit that [`Self::troubles`] needs to see. A plain name would load a
    /// unit that nothing uses.
    pub fn patterns(&self) -> impl Iterator<Item = String> {
        let services = self.own.iter().map(|name| format!("{name}*.service"));
        let others = ["*.target", "*.socket", "*.timer", "*.path"];
        services.chain(others.map(String::from))
    }

    /// `now` is the time of the monotonic clock.
    pub fn troubles(&self, units: &[UnitStatus], now: Duration) -> Vec<Trouble> {
        let wanted = wanted(units);
        let trouble = |unit: &UnitStatus| {
            let id = unit.get("Id");
            let is_triggered = !unit.get("TriggeredBy").is_empty();
            let (state, is_final) = if is_triggered && unit.get("Type") == "oneshot" {
                // A job of a timer or path: its next run is the retry.
                None
            } else if wanted.contains(id) {
                state(unit, now)
            } else {
                // A daemon that starts on demand may be down, but not keep crashing.
                (is_triggered && is_restarting(unit)).then(|| restarting(unit))
            }?;
            let message = format!("{id} {state}");
            Some(Trouble { message, is_final })
        };
        let watched = units.iter().filter(|unit| self.has(unit));
        watched.filter_map(trouble).collect()
    }

    fn has(&self, unit: &UnitStatus) -> bool {
        let id = unit.get("Id");
        // A socket with `Accept=yes` names no service, and starts instances of its own name.
        let template = id.strip_suffix(".socket").map(|n| format!("{n}@.service"));
        let mut services = unit
            .names("Triggers")
            .chain(template)
            .chain([id.to_owned()]);
        unit.get("LoadState") != "masked" && services.any(|id| self.has_service(&id))
    }

    fn has_service(&self, id: &str) -> bool {
        id.strip_suffix(".service").is_some_and(|name| {
            let template = name.find('@').map_or(name, |at| &name[..=at]);
            let is_in = |names: &BTreeSet<_>| names.contains(name) || names.contains(template);
            is_in(self.own) && !is_in(self.exempt)
        })
    }
}

/// The units that boot starts: not those that wait for a timer, a connection or a person.
fn wanted<'a>(units: &[UnitStatus<'a>]) -> BTreeSet<&'a str> {
    let shown: BTreeSet<_> = units.iter().map(|unit| unit.get("Id")).collect();
    let is_root = |unit: &&UnitStatus| match unit.get("Id") {
        "multi-user.target" => true,
        id if id.ends_with(".target") => unit.get("ActiveState") == "active",
        // A unit of the platform or of another pod has pulled it in.
        _ => has_started(unit) && unit.wanters().any(|id| !shown.contains(id.as_str())),
    };
    let mut wanted = BTreeSet::new();
    let mut found: Vec<_> = units.iter().filter(is_root).collect();
    while !found.is_empty() {
        wanted.extend(found.iter().map(|unit| unit.get("Id")));
        found = units
            .iter()
            .filter(|unit| !wanted.contains(unit.get("Id")))
            .filter(|unit| unit.wanters().any(|id| wanted.contains(id.as_str())))
            .collect();
    }
    wanted
}

/// What is wrong with a unit that should be up, and whether that is final.
fn state(unit: &UnitStatus, now: Duration) -> Option<(String, bool)> {
    let passing = |state: &str| Some((state.to_owned(), false));
    let lasting = |state: &str| Some((state.to_owned(), true));
    let is_oneshot = unit.get("Type") == "oneshot";
    let is_skipped = unit.get("Result") == "exec-condition"
        || (unit.get("ConditionResult") == "no" && unit.number("ConditionTimestampMonotonic") > 0);
    match unit.get("ActiveState") {
        _ if is_restarting(unit) => Some(restarting(unit)),
        "active" | "reloading" | "refreshing" if is_settled(unit, now) => None,
        "active" | "reloading" | "refreshing" if unit.number("NRestarts") > 0 => {
            Some(restarting(unit))
        }
        "active" | "reloading" | "refreshing" | "activating" => passing("is starting"),
        "inactive" | "failed" if !unit.get("Job").is_empty() => passing("waits for its turn"),
        "failed" => lasting(&format!("has failed ({})", unit.get("Result"))),
        "inactive" if is_skipped => None,
        "inactive" if !has_started(unit) => {
            lasting("did not start: it is invalid, or something that it requires has failed")
        }
        "inactive" if is_oneshot => None,
        "inactive" => lasting("has ended; a unit that is meant to end needs Type=oneshot"),
        other => passing(&format!("is {other}")),
    }
}

fn has_started(unit: &UnitStatus) -> bool {
    unit.number("InactiveExitTimestampMonotonic") > 0
}

fn is_restarting(unit: &UnitStatus) -> bool {
    unit.get("SubState").contains("auto-restart")
}

fn restarting(unit: &UnitStatus) -> (String, bool) {
    let restarts = unit.number("NRestarts");
    (format!("is restarting ({restarts} restarts so far)"), false)
}

fn is_settled(unit: &UnitStatus, now: Duration) -> bool {
    let is_daemon = unit.get("Id").ends_with(".service") && unit.get("SubState") == "running";
    let since = Duration::from_micros(unit.number("ActiveEnterTimestampMonotonic"));
    let needed = match unit.number("NRestarts") {
        0 => SETTLED,
        _ => SETTLED_AFTER_RESTART,
    };
    !is_daemon || now >= since + needed
}

#[cfg(test)]
mod tests;
