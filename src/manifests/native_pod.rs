//! The pod in which each unit is a container.
//!
//! They are all ordinary containers, which the kubelet starts and stops at once. `pod-init` keeps
//! the order of the units among them, also when only one of them restarts.

use k8s_openapi::api::core::v1::{Container, PodSecurityContext, PodSpec, Probe};
use pod_spec::NativePod;
use pod_spec::names::POD_VARIABLE;
use pod_spec::native::{self, Layout};

use super::container::{as_user, drain, env, low_ports, probe, restricted};
use super::restarts::drain_seconds;
use crate::analysis::pods::Pod;

/// One startup probe waits this long for its unit, so that the kubelet learns of it at once.
const WAIT_SECONDS: u32 = 8;
/// The time that a unit gets beyond its own time-outs, to wait for a volume or for a secret.
const SPARE_SECONDS: u64 = 15 * 60;
/// What counts for a unit that may take for ever to start.
const LONGEST_START_SECONDS: u64 = 24 * 60 * 60;
/// The time from the last time-out of a unit to the kubelet's SIGKILL.
const LAST_SECONDS: u64 = 5;

pub fn spec(pod: &Pod, native: &NativePod) -> PodSpec {
    let layout = Layout::of(native);
    let units = &layout.containers;
    // A pod that is replaced with `Recreate` has no successor to which clients could turn.
    let drain_seconds = if pod.runs_once() {
        0
    } else {
        drain_seconds(pod)
    };
    let stop_seconds = units.iter().map(|unit| unit.stop_seconds).max();
    let grace = stop_seconds
        .unwrap_or_default()
        .saturating_add(LAST_SECONDS);
    PodSpec {
        containers: units
            .iter()
            .map(|unit| container(pod, unit, drain_seconds))
            .collect(),
        security_context: Some(PodSecurityContext {
            sysctls: Some(vec![low_ports()]),
            ..Default::default()
        }),
        termination_grace_period_seconds: Some(i64::from(seconds(grace)) + drain_seconds),
        ..Default::default()
    }
}

fn container(pod: &Pod, unit: &native::Container, drain_seconds: i64) -> Container {
    let name = unit.name.as_str();
    // Only a pod behind a Service must leave it quickly, and each probe costs the host a process.
    let period = if pod.ports().is_empty() { 10 } else { 3 };
    let container = Container {
        env: Some(vec![env(POD_VARIABLE, pod.name)]),
        resources: None,
        startup_probe: Some(startup_probe(unit)),
        readiness_probe: Some(probe(&["unit", "ready", name], period, 1)),
        lifecycle: drain(drain_seconds),
        ..restricted(name, pod, &["unit", "run", name])
    };
    as_user(container, unit.uid, unit.gid)
}

/// `pod-init` enforces the unit's own time-outs, so this probe gives up only well after them.
fn startup_probe(unit: &native::Container) -> Probe {
    let own = unit.start_seconds.unwrap_or(LONGEST_START_SECONDS);
    let tries = seconds(own.min(LONGEST_START_SECONDS) + SPARE_SECONDS);
    let wait = format!("--wait={WAIT_SECONDS}");
    probe(&["unit", "ready", &unit.name, &wait], 1, tries)
}

fn seconds(count: u64) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
