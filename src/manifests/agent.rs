//! The sidecar that fetches a pod's secrets from OpenBao.

use k8s_openapi::api::core::v1::{PodSpec, Volume, VolumeMount};
use pod_spec::names::{AGENT, AGENT_STATE, IDENTITY, SECRETS};

use super::container::{memory_volume, mount, projected, read_only, restricted, token};
use super::sidecar;
use crate::analysis::pods::Pod;

/// Adds the agent if the pod has secrets. The keeper of the secret files reads what it writes.
pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    if pod.secrets().is_empty() {
        return;
    }
    let (identity, identity_mount) = identity(pod);
    let volumes = spec.volumes.get_or_insert_default();
    volumes.extend([identity, memory_volume("openbao"), memory_volume("secrets")]);
    let mut agent = restricted(AGENT, pod, &["secrets"]);
    agent.volume_mounts = Some(vec![
        identity_mount,
        mount("openbao", AGENT_STATE),
        mount("secrets", SECRETS),
    ]);
    sidecar::add(spec, agent);
}

/// The token with which an agent logs in.
pub fn identity(pod: &Pod) -> (Volume, VolumeMount) {
    let audience = pod.node.k8s.openbao.audience.clone();
    let volume = projected("identity", vec![token(Some(audience))]);
    (volume, read_only("identity", IDENTITY))
}
