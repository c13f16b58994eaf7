//! What joins the pods of a node: the ends of bridges, their keys, and the order of units.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{
    ConfigMap, ConfigMapVolumeSource, Container, PodSpec, Secret, Service, ServicePort,
    ServiceSpec, Volume,
};
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::names::{MARKS, NAMESPACE_VARIABLE, POD_VARIABLE, VERSION_VARIABLE, VERSIONS};

use super::container::{as_user, env, mount, read_only, restricted};
use super::object::{Object, metadata, node_metadata, non_empty, object, selector};
use super::sidecar;
use crate::analysis::pods::{Pod, PodKind};
use crate::plan::Plan;

const VERSIONS_VOLUME: &str = "versions";

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    if !pod.links.waits.is_empty() {
        spec.volumes.get_or_insert_default().push(Volume {
            name: VERSIONS_VOLUME.into(),
            config_map: Some(ConfigMapVolumeSource {
                name: versions_name(&pod.node.name),
                ..Default::default()
            }),
            ..Default::default()
        });
        for container in &mut spec.containers {
            let mounts = container.volume_mounts.get_or_insert_default();
            mounts.push(read_only(VERSIONS_VOLUME, VERSIONS));
        }
    }
    match pod.kind {
        PodKind::Native(_) => add_sidecars(pod, spec),
        PodKind::Systemd => equip_node(pod, spec),
    }
}

/// Only these containers have the token with which the keys are read.
fn add_sidecars(pod: &Pod, spec: &mut PodSpec) {
    let container = |spec: &PodSpec, wish: &str, arguments: &[&str]| Container {
        env: Some(vec![env(POD_VARIABLE, pod.name)]),
        volume_mounts: Some(vec![mount("run", "/run"), mount("marks", MARKS)]),
        ..restricted(&sidecar::free_name(spec, wish), pod, arguments)
    };
    if !pod.links.entrances.is_empty() {
        let entrance = container(spec, "bridges", &["links", "enter"]);
        sidecar::add_with_api(pod, spec, entrance);
    }
    for exits in &pod.links.exits {
        let uid = exits.uid.to_string();
        let exit = container(spec, &format!("bridges-as-{uid}"), &["links", "exit", &uid]);
        sidecar::add_with_api(pod, spec, as_user(exit, exits.uid, exits.gid));
    }
    if pod.links.is_awaited {
        let mut order = container(spec, "order", &["links", "answer"]);
        order
            .env
            .get_or_insert_default()
            .push(env(VERSION_VARIABLE, pod.tag));
        sidecar::add(spec, order);
    }
}

/// In a pod that boots NixOS, units do the work of the sidecars.
fn equip_node(pod: &Pod, spec: &mut PodSpec) {
    let mut node = spec.containers.remove(0);
    let variables = node.env.get_or_insert_default();
    if pod.links.is_awaited {
        variables.push(env(VERSION_VARIABLE, pod.tag));
    }
    if pod.links.has_bridges() {
        variables.push(env(NAMESPACE_VARIABLE, &pod.node.k8s.namespace));
        sidecar::mount_token_for_root(spec, &mut node);
    }
    spec.containers.insert(0, node);
}

fn versions_name(node: &str) -> String {
    format!("{node}.versions")
}

/// The empty Secret of each bridge, and the tag of each pod that another waits for. A change to the
/// ConfigMap restarts no pod.
pub fn node_objects(plan: &Plan) -> Vec<Object> {
    let secrets: BTreeSet<_> = plan
        .pods
        .iter()
        .flat_map(|pod| pod.links.secrets())
        .collect();
    let secret = |name: &str| Secret {
        metadata: node_metadata(plan.node, name.into()),
        ..Default::default()
    };
    let mut objects: Vec<_> = secrets.into_iter().map(|it| object(&secret(it))).collect();
    let awaited = plan.pods.iter().filter(|pod| pod.links.is_awaited);
    let tags: BTreeMap<_, _> = awaited
        .map(|pod| (pod.name.into(), pod.tag.into()))
        .collect();
    if !tags.is_empty() {
        objects.push(object(&ConfigMap {
            metadata: node_metadata(plan.node, versions_name(&plan.node.name)),
            data: Some(tags),
            ..Default::default()
        }));
    }
    objects
}

pub fn objects(pod: &Pod) -> Vec<Object> {
    let mut objects = Vec::new();
    let secrets: BTreeSet<_> = pod.links.secrets().map(String::from).collect();
    if let Some(names) = non_empty(secrets) {
        let hold_keys = PolicyRule {
            api_groups: Some(vec![String::new()]),
            resources: Some(vec!["secrets".into()]),
            resource_names: Some(names),
            verbs: vec!["get".into(), "update".into()],
            non_resource_urls: None,
        };
        objects.extend(sidecar::grant(pod, "bridges", vec![hold_keys]));
    }
    let port = |port: u16| ServicePort {
        name: Some(format!("link-{port}")),
        port: port.into(),
        ..Default::default()
    };
    if let Some(ports) = non_empty(pod.links.ports().map(port)) {
        objects.push(object(&Service {
            metadata: metadata(pod, pod.links.service.clone()),
            spec: Some(ServiceSpec {
                selector: Some(selector(pod)),
                ports: Some(ports),
                // A pod that runs once may turn ready only after a pod that needs it has.
                publish_not_ready_addresses: pod.runs_once().then_some(true),
                ..Default::default()
            }),
            ..Default::default()
        }));
    }
    objects
}
