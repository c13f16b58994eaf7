//! The sidecar by which the replicas of a role take turns to restart when a secret changes.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::names::TURN;
use pod_spec::{Mount, takes_turns};

use super::container::{mount, restricted};
use super::object::{Object, metadata, object};
use super::sidecar;
use crate::analysis::pods::Pod;

/// The time that the cluster gets to learn that a pod joined or left its Service.
pub fn drain_seconds(pod: &Pod) -> i64 {
    let serves = !pod.ports().is_empty() || !pod.links.exits.is_empty();
    if serves { 5 } else { 0 }
}

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    let Some(lease) = lease_name(pod) else { return };
    let settle = format!("--settle-seconds={}", drain_seconds(pod));
    let arguments = ["restarts", &format!("--lease={lease}"), &settle];
    let mut restarts = restricted("restarts", pod, &arguments);
    restarts.volume_mounts = Some(vec![mount(Mount::TURN, TURN)]);
    sidecar::add_with_api(pod, spec, restarts);
}

/// The Lease by which the replicas take turns, if a secret can restart them.
fn lease_name(pod: &Pod) -> Option<String> {
    let restarts = takes_turns(pod.name, pod.files);
    restarts.then(|| format!("{}-restart", pod.object_name()))
}

pub fn objects(pod: &Pod) -> Vec<Object> {
    let Some(lease) = lease_name(pod) else {
        return Vec::new();
    };
    let hold_lease = PolicyRule {
        api_groups: Some(vec!["coordination.k8s.io".into()]),
        resources: Some(vec!["leases".into()]),
        resource_names: Some(vec![lease.clone()]),
        // A replica makes the Lease if it is missing.
        verbs: vec!["create".into(), "get".into(), "update".into()],
        non_resource_urls: None,
    };
    let mut objects = sidecar::grant(pod, "restarts", vec![hold_lease]);
    objects.push(object(&Lease {
        metadata: metadata(pod, lease),
        spec: None,
    }));
    objects
}
