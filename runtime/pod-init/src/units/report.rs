//! Tells `deploy` which units of the pod are not well, and whether waiting can help.

use std::time::Duration;

use pod_spec::native::Container;
use pod_spec::report::{Severity, Trouble};
use systemd_unit::ServiceType;

use super::table::{State, Table, now};
use super::{Pod, ready};
use crate::held;

/// A daemon that crashes soon after its start is ready for a moment, so it must outlast this.
const PROVEN: Duration = Duration::from_secs(5);
const CRASH_LOOP: u32 = 3;

pub fn of(pod: &Pod, container: &Container, table: &Table) -> Option<Trouble> {
    let (unit, record) = (&container.unit, table.get(&container.unit));
    let has_failed = record.state == State::Failed && record.job.is_none();
    let is_new = record.state == State::Active
        && pod.layout.service(container).kind != ServiceType::Oneshot
        && pod.depends_on(container)
        && record.activated.is_some_and(|it| now() < it + PROVEN);
    let mut reason = match ready::check(pod, container, table) {
        _ if pod.is_exempt(container) => return None,
        _ if has_failed => format!("{unit} has failed ({})", record.outcome.name()),
        Err(error) => format!("{error:#}"),
        Ok(()) if is_new => format!("{unit} has just started"),
        Ok(()) => return None,
    };
    let severity = match () {
        () if has_failed && !pod.depends_on(container) => Severity::FailedJob,
        () if has_failed || held::needs_operator(&reason) => Severity::Stuck,
        () if record.restarts >= CRASH_LOOP
            && record.ended.is_some_and(|it| now() < it + 12 * PROVEN) =>
        {
            reason = format!(
                "{unit} keeps crashing ({} restarts so far)",
                record.restarts
            );
            Severity::Stuck
        }
        () => Severity::Starting,
    };
    Some(Trouble {
        container: container.name.clone(),
        reason,
        severity,
    })
}
