//! The readiness and liveness probes. Their errors become the pod's events.

use std::path::Path;

use anyhow::{Result, ensure};
use rustix::time::{ClockId, clock_gettime};

use super::config::Config;
use super::health::{Trouble, Watched};
use super::{ACTIVATED, systemd};
use crate::ports;

pub fn ready(config: &Config) -> Result<()> {
    ensure!(systemd::has_started(), "systemd has not started yet");
    report(troubles(config)?)?;
    ports::ensure_bound(&config.own_pod()?.1.ports)
}

pub fn alive(config: &Config) -> Result<()> {
    if !systemd::has_started() {
        return Ok(());
    }
    report(troubles(config)?.into_iter().filter(|t| t.is_final))
}

fn troubles(config: &Config) -> Result<Vec<Trouble>> {
    let (role, pod) = config.own_pod()?;
    ensure!(
        Path::new(ACTIVATED).exists(),
        "the activation script has failed; the start of the pod's log names the snippet"
    );
    ensure!(
        systemd::has_role(config, role)?,
        "systemd lacks POD_ROLE={role}, so it skips the pod's units"
    );
    let watched = Watched {
        own: &pod.units,
        exempt: &config.exempt,
    };
    let shown = systemd::show(config, watched.patterns())?;
    let now = clock_gettime(ClockId::Monotonic).try_into()?;
    Ok(watched.troubles(&systemd::Unit::parse_all(&shown), now))
}

fn report(troubles: impl IntoIterator<Item = Trouble>) -> Result<()> {
    let messages: Vec<_> = troubles.into_iter().map(|t| t.message).collect();
    ensure!(messages.is_empty(), "{}", messages.join("; "));
    Ok(())
}
