//! The sidecar that tells the replicas of a role about each other.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::names::{PEERS, POD_IP_VARIABLE};

use super::container::{memory_volume, mount, pod_field, probe, read_only, restricted};
use super::object::{Object, selector, selector_text};
use super::sidecar;
use crate::analysis::pods::Pod;
use crate::node::PortRef;

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    let Some(peers) = &pod.request.peers else {
        return;
    };
    for container in &mut spec.containers {
        let mounts = container.volume_mounts.get_or_insert_default();
        mounts.push(read_only("peers", PEERS));
        let env = container.env.get_or_insert_default();
        env.push(pod_field(POD_IP_VARIABLE, "status.podIP"));
    }
    spec.volumes
        .get_or_insert_default()
        .push(memory_volume("peers"));

    let labels = selector_text(&selector(pod));
    let port = match &peers.port {
        PortRef::Number(number) => number.to_string(),
        PortRef::Name(name) => name.clone(),
    };
    let arguments = [
        "peers",
        &format!("--selector={labels}"),
        &format!("--port={port}"),
    ];
    let files = [
        "exists",
        &format!("{PEERS}/self"),
        &format!("{PEERS}/seeds"),
    ];
    let container = Container {
        volume_mounts: Some(vec![mount("peers", PEERS)]),
        // The containers start only when this passes, so they always find both files.
        startup_probe: Some(probe(&files, 2, 150)),
        ..restricted("peers", pod, &arguments)
    };
    sidecar::add_with_api(pod, spec, container);
}

pub fn objects(pod: &Pod) -> Vec<Object> {
    if pod.request.peers.is_none() {
        return Vec::new();
    }
    let list_pods = PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec!["pods".into()]),
        verbs: vec!["list".into()],
        ..Default::default()
    };
    sidecar::grant(pod, "peers", vec![list_pods])
}
