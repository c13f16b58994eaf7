//! The readiness probe of a unit's container. Its errors become the pod's events.

use std::fs::File;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use pod_spec::native::Container;
use systemd_unit::{Name, Service, ServiceType};

use super::Pod;
use super::table::{Clearance, Record, State, Table, now};
use crate::{held, ports};

/// How long a daemon that does not say when it is ready must have run: after its first start, and
/// after a restart. One that crashes over and over is active between its crashes.
const SETTLED: Duration = Duration::from_millis(500);
const SETTLED_AFTER_RESTART: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

pub fn run(pod: &Pod, container: &Container, wait: u64) -> Result<ExitCode> {
    let deadline = now() + Duration::from_secs(wait);
    // The ports are the pod's, so they are the concern of the containers that start last.
    let is_last = pod.layout.graph.later(&container.unit).next().is_none();
    let ports = if is_last {
        &pod.document.ports[..]
    } else {
        &[]
    };
    loop {
        let table = pod.store.read()?;
        let mark = pod.store.ready_mark(&table, &container.name);
        let was_ready = mark.as_ref().is_some_and(|it| it.exists());
        match check_units(pod, container, &table).and_then(|()| ports::ensure_bound(ports)) {
            Ok(()) => {
                // Without the mark, a probe only takes longer to fail.
                let _ = mark.map(File::create_new);
                return Ok(ExitCode::SUCCESS);
            }
            Err(error) if was_ready || now() >= deadline => return Err(error),
            Err(_) => sleep(PAUSE),
        }
    }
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
pub fn has_settled(service: &Service, record: &Record) -> bool {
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

pub fn check_units(pod: &Pod, container: &Container, table: &Table) -> Result<()> {
    if pod.is_exempt(container) {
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
                    _ => bail!(
                        held::reason(&pod.document, unit).unwrap_or(format!("{unit} is starting"))
                    ),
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
