//! The pod in which each unit is a container.
//!
//! They are all ordinary containers, which the kubelet starts and stops at once. `pod-init` keeps
//! the order of the units among them, also when only one of them restarts.

use k8s_openapi::api::core::v1::{Capabilities, Container, PodSecurityContext, PodSpec};
use pod_spec::NativePod;
use pod_spec::names::POD_VARIABLE;
use pod_spec::native::{self, Layout};
use systemd_unit::{Name, Sandbox};

use super::container::{as_user, ask_sidecar, drain, env, low_ports, ping, restricted};
use super::object::non_empty;
use super::restarts::drain_seconds;
use crate::analysis::pods::Pod;

/// The time from the last time-out of a unit to the kubelet's SIGKILL.
const LAST_SECONDS: u64 = 5;
/// The capabilities that a container has by default.
const OF_RUNTIMES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD \
    NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";

pub fn spec(pod: &Pod, native: &NativePod) -> PodSpec {
    let layout = Layout::of(native);
    // The first container is the one that kubectl shows by default.
    let mut units: Vec<_> = layout.containers.iter().collect();
    units.sort_by_key(|it| pod.request.service.as_deref() != Some(Name::new(&it.unit).stem));
    // A pod that is replaced with `Recreate` has no successor to which clients could turn.
    let drain_seconds = if pod.runs_once() {
        0
    } else {
        drain_seconds(pod)
    };
    let stop_seconds = units.iter().map(|unit| unit.stop_seconds).max();
    let grace = stop_seconds
        .unwrap_or_default()
        .saturating_add(LAST_SECONDS + finish_seconds(pod));
    PodSpec {
        containers: units
            .iter()
            .map(|unit| container(pod, unit, &layout.service(unit).sandbox, drain_seconds))
            .collect(),
        security_context: Some(PodSecurityContext {
            sysctls: Some(vec![low_ports(), ping()]),
            ..Default::default()
        }),
        termination_grace_period_seconds: Some(i64::from(seconds(grace)) + drain_seconds),
        ..Default::default()
    }
}

/// How long the units go on for the requests that bridges have brought. Where the pod has no
/// successor yet, new clients wait meanwhile.
fn finish_seconds(pod: &Pod) -> u64 {
    match (pod.links.exits.is_empty(), pod.runs_once()) {
        (true, _) => 0,
        (_, true) => 5,
        _ => 25,
    }
}

fn container(
    pod: &Pod,
    unit: &native::Container,
    sandbox: &Sandbox,
    drain_seconds: i64,
) -> Container {
    let name = unit.name.as_str();
    // Only a pod behind a Service must leave it quickly.
    let period = if super::restarts::drain_seconds(pod) == 0 {
        10
    } else {
        3
    };
    let finish = format!("--drain={}", finish_seconds(pod));
    let mut arguments = vec!["unit", "run", name];
    arguments.extend((finish_seconds(pod) > 0).then_some(finish.as_str()));
    let container = Container {
        env: Some(vec![env(POD_VARIABLE, pod.name)]),
        readiness_probe: Some(ask_sidecar(&format!("/ready/{name}"), period, 1)),
        lifecycle: drain(drain_seconds),
        ..restricted(name, pod, &arguments)
    };
    let mut container = as_user(container, unit.uid, unit.gid);
    if unit.allows_setuid {
        // A program that becomes root gets the runtime's default capabilities, as "baseline" allows.
        let security = container.security_context.get_or_insert_default();
        security.allow_privilege_escalation = Some(true);
        // `pod-init` narrows them for each command if it is root, and otherwise it cannot.
        let dropped = OF_RUNTIMES
            .split(' ')
            .filter(|it| unit.uid != 0 && !sandbox.may_have(it));
        security.capabilities = non_empty(dropped.map(String::from)).map(|it| Capabilities {
            add: None,
            drop: Some(it),
        });
    }
    container
}

fn seconds(count: u64) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
