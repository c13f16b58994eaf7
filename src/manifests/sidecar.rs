//! Our own containers beside a pod's programs, and their access to the Kubernetes API.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, Container, KeyToPath, PodSpec, VolumeProjection,
};
use k8s_openapi::api::rbac::v1::{self as rbac, PolicyRule, RoleBinding, RoleRef, Subject};
use pod_spec::names::{KUBERNETES, POD_NAME_VARIABLE};

use super::container::{pod_field, projected, read_only, token};
use super::object::{Object, metadata, object};
use crate::analysis::pods::Pod;

/// Adds a sidecar, which Kubernetes knows as an init container that keeps running.
/// It starts before the containers, and stops after them.
pub fn add(spec: &mut PodSpec, mut sidecar: Container) {
    sidecar.restart_policy = Some("Always".into());
    let security = sidecar.security_context.get_or_insert_default();
    security.read_only_root_filesystem = Some(true);
    spec.init_containers.get_or_insert_default().push(sidecar);
}

/// Adds a sidecar that calls the Kubernetes API. No other container mounts its token.
pub fn add_with_api(pod: &Pod, spec: &mut PodSpec, sidecar: Container) {
    let sidecar = with_api(pod, spec, sidecar);
    add(spec, sidecar);
}

/// Gives a container of ours the token, and what it needs to know to call the API.
pub fn with_api(pod: &Pod, spec: &mut PodSpec, mut container: Container) -> Container {
    mount_token(spec, &mut container, "kubernetes", None);
    let command = container.command.get_or_insert_default();
    command.push(format!("--namespace={}", pod.node.k8s.namespace));
    let variables = container.env.get_or_insert_default();
    variables.push(pod_field(POD_NAME_VARIABLE, "metadata.name"));
    container
}

/// The token, in a container that has other users too.
pub fn mount_token_for_root(spec: &mut PodSpec, container: &mut Container) {
    mount_token(spec, container, "kubernetes-for-root", Some(0o400));
}

/// A unit keeps its name, so a sidecar gives way.
pub fn free_name(spec: &PodSpec, wish: &str) -> String {
    let containers = || {
        spec.init_containers
            .iter()
            .flatten()
            .chain(&spec.containers)
    };
    let numbered = (2..).map(|number| format!("{wish}-{number}"));
    let mut names = std::iter::once(wish.to_owned()).chain(numbered);
    let free = names.find(|name| containers().all(|it| it.name != *name));
    free.expect("the numbers do not end")
}

pub fn mount_token(spec: &mut PodSpec, container: &mut Container, name: &str, mode: Option<i32>) {
    let authority = VolumeProjection {
        config_map: Some(ConfigMapProjection {
            name: "kube-root-ca.crt".into(),
            items: Some(vec![KeyToPath {
                key: "ca.crt".into(),
                path: "ca.crt".into(),
                mode: None,
            }]),
            optional: None,
        }),
        ..Default::default()
    };
    let mut volume = projected(name, vec![token(None), authority]);
    volume.projected.get_or_insert_default().default_mode = mode;
    let volumes = spec.volumes.get_or_insert_default();
    if !volumes.contains(&volume) {
        volumes.push(volume);
    }
    let mounts = container.volume_mounts.get_or_insert_default();
    mounts.push(read_only(name, KUBERNETES));
}

/// Gives the pod's ServiceAccount rights, by a Role and a RoleBinding named after their purpose.
pub fn grant(pod: &Pod, purpose: &str, rules: Vec<PolicyRule>) -> Vec<Object> {
    // No name of a node or a role has a dot, so this one meets no other.
    let name = format!("{}.{purpose}", pod.object_name());
    let metadata = metadata(pod, name.clone());
    let binding = RoleBinding {
        metadata: metadata.clone(),
        role_ref: RoleRef {
            api_group: "rbac.authorization.k8s.io".into(),
            kind: "Role".into(),
            name,
        },
        subjects: Some(vec![Subject {
            kind: "ServiceAccount".into(),
            name: pod.object_name(),
            namespace: Some(pod.node.k8s.namespace.clone()),
            api_group: None,
        }]),
    };
    let rules = Some(rules);
    vec![object(&rbac::Role { metadata, rules }), object(&binding)]
}
