//! The sidecar that tells the replicas of a role about each other.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use k8s_openapi::api::rbac::v1::PolicyRule;

use super::object::{Object, memory_volume, mount, selector};
use super::sidecar::{self, pod_field, probe, read_only};
use crate::node::PortRef;
use crate::plan::{Plan, Role};

pub fn attach(plan: &Plan, name: &str, role: &Role, spec: &mut PodSpec) {
    let Some(peers) = &role.peers else { return };
    for container in &mut spec.containers {
        let mounts = container.volume_mounts.get_or_insert_default();
        mounts.push(read_only("peers", "/run/peers"));
        let env = container.env.get_or_insert_default();
        env.push(pod_field("POD_IP", "status.podIP"));
    }
    (spec.volumes.get_or_insert_default()).push(memory_volume("peers"));

    let labels = selector(plan, name).into_iter();
    let labels = Vec::from_iter(labels.map(|(key, value)| format!("{key}={value}"))).join(",");
    let port = match &peers.port {
        PortRef::Number(number) => number.to_string(),
        PortRef::Name(name) => name.clone(),
    };
    let arguments = [
        "peers",
        &format!("--selector={labels}"),
        &format!("--port={port}"),
    ];
    let files = ["exists", "/run/peers/self", "/run/peers/seeds"];
    let container = Container {
        volume_mounts: Some(vec![mount("peers", "/run/peers")]),
        // The containers start only when this passes, so they always find both files.
        startup_probe: Some(probe(&files, 2, 150)),
        ..sidecar::container("peers", role, &arguments)
    };
    sidecar::add_with_api(plan, spec, container);
}

pub fn objects(plan: &Plan, name: &str, role: &Role) -> Vec<Object> {
    if role.peers.is_none() {
        return Vec::new();
    }
    let list_pods = PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec!["pods".into()]),
        verbs: vec!["list".into()],
        ..Default::default()
    };
    sidecar::grant(plan, name, "peers", list_pods)
}
