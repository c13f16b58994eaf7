//! The readiness and liveness probes. Their errors become the pod's events.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use pod_spec::names::{ACTIVATED, POD_VARIABLE};
use pod_spec::{Document, SystemdPod};
use rustix::time::{ClockId, clock_gettime};

use super::health::{Trouble, Watched};
use crate::systemd;
use crate::{ports, volumes};

pub fn ready(document: &Document, system: &SystemdPod) -> Result<()> {
    let check = || {
        ensure!(systemd::has_started(), "systemd has not started yet");
        report(troubles(document, system, &system.units)?)?;
        ports::ensure_bound(&document.ports)
    };
    match pod_spec::takes_turns(&document.pod, &system.files) {
        true => volumes::booted::turn().probe(check),
        false => check(),
    }
}

pub fn alive(document: &Document, system: &SystemdPod) -> Result<()> {
    if !systemd::has_started() {
        return Ok(());
    }
    report(
        troubles(document, system, &system.units)?
            .into_iter()
            .filter(|t| t.is_final),
    )
}

/// Fails while the unit of this name in `systemd.services` is not up.
pub fn ensure_up(document: &Document, system: &SystemdPod, unit: &str) -> Result<()> {
    let template = unit.find('@').map_or(unit, |at| &unit[..=at]);
    let is_own = system.units.contains(unit) || system.units.contains(template);
    ensure!(is_own, "this pod does not run {unit}");
    report(troubles(document, system, &[unit.to_owned()].into())?)
}

fn troubles(
    document: &Document,
    system: &SystemdPod,
    own: &BTreeSet<String>,
) -> Result<Vec<Trouble>> {
    let role = &document.pod;
    ensure!(
        Path::new(ACTIVATED).exists(),
        "the activation script has failed; the start of the pod's log names the snippet"
    );
    ensure!(
        systemd::has_role(system, role)?,
        "systemd lacks {POD_VARIABLE}={role}, so it skips the pod's units"
    );
    let watched = Watched {
        own,
        exempt: &document.exempt,
    };
    let shown = systemd::show(system, watched.patterns())?;
    let now = clock_gettime(ClockId::Monotonic).try_into()?;
    Ok(watched.troubles(&systemd::UnitStatus::parse_all(&shown), now))
}

fn report(troubles: impl IntoIterator<Item = Trouble>) -> Result<()> {
    let messages: Vec<_> = troubles.into_iter().map(|t| t.message).collect();
    ensure!(messages.is_empty(), "{}", messages.join("; "));
    Ok(())
}
