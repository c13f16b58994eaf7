//! The application's own check, from `pods.<name>.health`.

use k8s_openapi::api::core::v1::Probe;

use super::container::{ask_sidecar, http_probe};
use crate::analysis::pods::Pod;
use crate::node::{Health, Port};

const PERIOD_SECONDS: i32 = 5;
const FAILURES: i32 = 3;

pub fn probe(pod: &Pod) -> Option<Probe> {
    let Health { port, path } = pod.settings.health.as_ref()?;
    Some(match for_sidecar(pod) {
        Some(_) => ask_sidecar("/health", PERIOD_SECONDS, FAILURES),
        None => http_probe(*port, path, PERIOD_SECONDS, FAILURES),
    })
}

/// The kubelet reaches only the pod's own address. At a port that the pod does not serve, the
/// application may listen at `localhost` alone, so the first sidecar gets this flag and asks it.
pub fn for_sidecar(pod: &Pod) -> Option<String> {
    let Health { port, path } = pod.settings.health.as_ref()?;
    let is_served = pod.ports().values().any(|it| *it == Port::tcp(*port));
    (!is_served).then(|| format!("--health=http://localhost:{port}{path}"))
}
