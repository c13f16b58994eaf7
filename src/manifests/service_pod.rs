//! The pod of a role that runs the image of a modular service.
//!
//! Its containers share no process namespace: through `/proc`, the service could read the tokens
//! of the sidecars.

use k8s_openapi::api::core::v1::{Container, PodSecurityContext, PodSpec, VolumeMount};
use pod_spec::names::{SERVICE_ID, STATE};

use super::agent;
use super::container::{disk_volume, drain, low_ports, memory_volume, mount, probe, restricted};
use super::restarts::{self, TURN_VOLUME, drain_seconds, turn_mount};
use crate::analysis::pods::Pod;

/// The time from SIGTERM to SIGKILL.
const STOP_SECONDS: i64 = 30;
/// It covers the time to drain, and then to stop.
const GRACE_SECONDS: i64 = 35;

pub fn spec(pod: &Pod) -> PodSpec {
    let mut spec = PodSpec {
        security_context: Some(security_context(pod)),
        termination_grace_period_seconds: Some(GRACE_SECONDS),
        volumes: Some(vec![disk_volume("state"), memory_volume(TURN_VOLUME)]),
        ..Default::default()
    };
    let mut shared = vec![mount("state", STATE)];
    shared.extend(agent::attach(pod, &mut spec));
    restarts::attach(pod, &mut spec);

    spec.containers.push(supervisor(pod, shared.clone()));
    if pod.request.companion {
        let mut companion = restricted("companion", pod, &["companion"]);
        companion.volume_mounts = Some(shared);
        spec.containers.push(companion);
    }
    spec
}

fn supervisor(pod: &Pod, mut mounts: Vec<VolumeMount>) -> Container {
    let seconds = drain_seconds(pod);
    let wait = format!("--drain-seconds={seconds}");
    let stop = format!("--stop-seconds={STOP_SECONDS}");
    let mut ready = vec!["ready".to_owned()];
    for port in pod.ports().values() {
        let protocol = port.protocol.as_str().to_lowercase();
        ready.push(format!("--{protocol}={}", port.port));
    }
    mounts.push(turn_mount());
    Container {
        volume_mounts: Some(mounts),
        // The supervisor counts on one failure to take the pod out of its Service.
        readiness_probe: Some(probe(&ready, 3, 1)),
        lifecycle: drain(seconds),
        ..restricted("service", pod, &["supervise", &wait, &stop])
    }
}

fn security_context(pod: &Pod) -> PodSecurityContext {
    let ports = pod.ports().values().map(|port| port.port);
    let mut ports = ports.chain(pod.request.metrics.iter().map(|metrics| metrics.port));
    PodSecurityContext {
        fs_group: Some(SERVICE_ID.into()),
        sysctls: ports.any(|port| port < 1024).then(|| vec![low_ports()]),
        ..Default::default()
    }
}
