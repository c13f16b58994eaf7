//! What joins the pods of a node: the ends of bridges, their keys, and the order of units.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{
    ConfigMap, ConfigMapVolumeSource, Container, KeyToPath, PodSpec, Secret, SecretProjection,
    Service, ServicePort, ServiceSpec, Volume, VolumeMount, VolumeProjection,
};
use k8s_openapi::api::rbac::v1::PolicyRule;
use pod_spec::Wire;
use pod_spec::names::{
    AUTHORITY_KEY, BRIDGE_SECRETS, BRIDGES, MARKS, NAMESPACE_VARIABLE, POD_VARIABLE,
    VERSION_VARIABLE, VERSIONS,
};

use super::container::{as_user, env, memory_volume, mount, projected, read_only, restricted};
use super::object::{Object, metadata, node_metadata, non_empty, object, selector};
use super::sidecar;
use crate::analysis::pods::{Pod, PodKind};
use crate::plan::Plan;

const BRIDGES_VOLUME: &str = "bridges";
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

/// Only these containers have the keys, the logins, and the token with which the keys are read.
fn add_sidecars(pod: &Pod, spec: &mut PodSpec) {
    let links = pod.links;
    let container = |spec: &PodSpec, wish: &str, arguments: &[&str]| Container {
        env: Some(vec![env(POD_VARIABLE, pod.name)]),
        ..restricted(&sidecar::free_name(spec, wish), pod, arguments)
    };
    let of_units = [mount("run", "/run"), mount("marks", MARKS)];
    let end = |spec: &PodSpec, wish: &str, arguments: &[&str]| Container {
        volume_mounts: Some([&of_units[..], &[mount(BRIDGES_VOLUME, BRIDGES)]].concat()),
        ..container(spec, wish, arguments)
    };
    if !links.entrances.is_empty() || !links.exits.is_empty() {
        spec.volumes
            .get_or_insert_default()
            .push(memory_volume(BRIDGES_VOLUME));
    }
    for (index, login) in links.logins.iter().enumerate() {
        let mut proxy = container(spec, "login", &["links", "login", &index.to_string()]);
        let directory = login.directory.display().to_string();
        proxy.volume_mounts = Some(vec![VolumeMount {
            sub_path: directory.rsplit('/').next().map(String::from),
            ..mount(BRIDGES_VOLUME, &directory)
        }]);
        let mut keys = BTreeMap::from([(&login.secret, vec!["username", "password"])]);
        if let Some(secret) = &login.ca_secret {
            keys.entry(secret).or_default().push(AUTHORITY_KEY);
        }
        mount_secrets(spec, &mut proxy, keys);
        sidecar::add(spec, proxy);
    }
    if !links.entrances.is_empty() {
        let mut entrance = end(spec, "bridges", &["links", "enter"]);
        let authorities = links.entrances.iter().filter_map(|it| match &it.wire {
            Wire::Tls(secret) => Some((secret, vec![AUTHORITY_KEY])),
            _ => None,
        });
        mount_secrets(spec, &mut entrance, authorities.collect());
        sidecar::add_with_api(pod, spec, entrance);
    }
    let version = env(VERSION_VARIABLE, pod.tag);
    for (index, exits) in links.exits.iter().enumerate() {
        let uid = exits.uid.to_string();
        let mut exit = end(spec, &format!("bridges-as-{uid}"), &["links", "exit", &uid]);
        if index == 0 {
            exit.command.get_or_insert_default().push("--answer".into());
            exit.env.get_or_insert_default().push(version.clone());
        }
        sidecar::add_with_api(pod, spec, as_user(exit, exits.uid, exits.gid));
    }
    if links.is_awaited && links.exits.is_empty() {
        let mut order = container(spec, "order", &["links", "answer"]);
        order.volume_mounts = Some(of_units.into());
        order.env.get_or_insert_default().push(version);
        sidecar::add(spec, order);
    }
}

/// Gives one container these keys of each Secret, and no others.
fn mount_secrets(
    spec: &mut PodSpec,
    container: &mut Container,
    keys: BTreeMap<&String, Vec<&str>>,
) {
    let source = |(secret, keys): (&String, Vec<&str>)| {
        let item = |key: &str| KeyToPath {
            key: key.into(),
            path: format!("{secret}/{key}"),
            mode: None,
        };
        VolumeProjection {
            secret: Some(SecretProjection {
                name: secret.clone(),
                items: Some(keys.into_iter().map(item).collect()),
                optional: None,
            }),
            ..Default::default()
        }
    };
    if let Some(sources) = non_empty(keys.into_iter().map(source)) {
        let name = format!("of-{}", container.name);
        spec.volumes
            .get_or_insert_default()
            .push(projected(&name, sources));
        let mounts = container.volume_mounts.get_or_insert_default();
        mounts.push(read_only(&name, BRIDGE_SECRETS));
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
