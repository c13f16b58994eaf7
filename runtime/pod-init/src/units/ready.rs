//! Whether a unit's container is ready, and why not.

use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use pod_spec::native::Container;
use systemd_unit::{Name, Service, ServiceType};

use super::Pod;
use super::table::{Clearance, Record, State, Table, now};
use crate::ports;

/// How long a daemon that does not say when it is ready must have run: after its first start, and
/// after a restart. One that crashes over and over is active between its crashes.
const SETTLED: Duration = Duration::from_millis(500);
const SETTLED_AFTER_RESTART: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

/// Fails unless the container is ready within this time.
pub fn wait(pod: &Pod, container: &Container, time: Duration) -> Result<()> {
    let deadline = now() + time;
    loop {
        match check(pod, container, &pod.store.read()?) {
            Err(_) if now() < deadline => sleep(PAUSE),
            outcome => return outcome,
        }
    }
}

pub(super) fn check(pod: &Pod, container: &Container, table: &Table) -> Result<()> {
    check_units(pod, container, table)?;
    match watches_ports(pod, container) && table.excused().next().is_none() {
        true => ports::ensure_bound(&pod.document.ports),
        false => Ok(()),
    }
}

/// The ports are the pod's, so they are the concern of the containers that start last.
pub fn watches_ports(pod: &Pod, container: &Container) -> bool {
    pod.layout.graph.later(&container.unit).next().is_none()
}

/// The same check without the ports.
pub fn of_units(pod: &Pod, container: &Container) -> Result<()> {
    check_units(pod, container, &pod.store.read()?)
}

/// A job may call this, since the pod turns ready without it.
pub fn await_pod(pod: &Pod) -> Result<ExitCode> {
    /// The time for the kubelet to probe, and for the cluster to add the pod to its Service.
    const SPREAD: Duration = Duration::from_secs(15);
    let deadline = now() + Duration::from_secs(600);
    while now() < deadline {
        let (table, mut containers) = (pod.store.read()?, pod.layout.containers.iter());
        if containers.all(|it| check_units(pod, it, &table).is_ok()) {
            break;
        }
        sleep(10 * PAUSE);
    }
    sleep(SPREAD);
    Ok(ExitCode::SUCCESS)
}

/// Whether the service has been active for long enough to count as up.
pub(super) fn has_settled(service: &Service, record: &Record) -> bool {
    let needed = match service.kind {
        ServiceType::Simple | ServiceType::Exec if record.restarts == 0 => SETTLED,
        ServiceType::Simple | ServiceType::Exec => SETTLED_AFTER_RESTART,
        _ => Duration::ZERO,
    };
    record
        .activated
        .is_some_and(|since| now() >= since + needed)
}

/// A service that requires a failed unit fails itself. A target has no container in which that shows.
fn is_required_by_target(pod: &Pod, unit: &str) -> bool {
    let graph = &pod.layout.graph;
    let mut targets = graph.boot().filter(|it| Name::new(it).kind == "target");
    targets.any(|it| graph.required(it).contains(unit))
}

pub(super) fn check_units(pod: &Pod, container: &Container, table: &Table) -> Result<()> {
    if pod.is_exempt(container) || table.excused().any(|it| *it == container.unit) {
        return Ok(());
    }
    let name = &container.name;
    ensure!(
        table.running.contains(name),
        "the runner of {name} has not started"
    );
    ensure!(!table.leaving.contains(name), "the container {name} stops");
    for unit in container.units() {
        let record = table.get(unit);
        let is_trigger = unit != container.unit;
        let is_needed = match is_trigger {
            true => pod.layout.graph.starts_at_boot(unit),
            false => pod.depends_on(container),
        };
        let service = pod.layout.service(container);
        let is_daemon = !is_trigger && service.kind != ServiceType::Oneshot;
        match record.state {
            // A daemon that starts on demand may be down, but not keep crashing.
            State::Restarting if is_needed || is_daemon => {
                bail!("{unit} is restarting ({} restarts so far)", record.restarts);
            }
            _ if !is_needed => {}
            State::Inactive | State::Failed if record.is_to_start() => {
                match table.clearance(&pod.layout, unit) {
                    Clearance::WaitFor(other) => bail!("{unit} waits for {other}"),
                    _ => bail!(record.obstacle.unwrap_or(format!("{unit} is starting"))),
                }
            }
            State::Activating if record.status.is_empty() => bail!("{unit} is starting"),
            State::Activating => bail!("{unit} is starting: {}", record.status),
            State::Active if is_daemon && !has_settled(service, &record) => {
                bail!("{unit} is starting");
            }
            State::Deactivating => bail!("{unit} is stopping"),
            State::Inactive if record.was_stopped && is_daemon => bail!("{unit} was stopped"),
            State::Failed if !is_daemon && !is_trigger && !is_required_by_target(pod, unit) => {}
            State::Inactive | State::Failed if record.outcome.is_failure() => {
                bail!("{unit} has failed ({})", record.outcome.name());
            }
            _ => {}
        }
    }
    Ok(())
}
