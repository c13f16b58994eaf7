//! Deployments, and the objects that their pods need.

use std::net::IpAddr;

use k8s_openapi::api::apps::v1::{
    Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment,
};
use k8s_openapi::api::core::v1::{
    ContainerPort, HostAlias, LocalObjectReference, PodSpec, PodTemplateSpec, ServiceAccount,
};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::container::escape_references;
use super::object::{Labels, Object, matching, metadata, non_empty, object, selector};
use super::{
    files, foreign, handover, links, monitor, native_pod, network, peers, resources, scheduling,
    systemd_pod,
};
use crate::analysis::pods::{Pod, PodKind};
use crate::node::Port;

/// A rollout counts as failed when no pod has turned ready for this long. That stops no pod, so a
/// longer migration still comes to its end.
const PROGRESS_DEADLINE_SECONDS: i32 = 60 * 60;

pub fn deployment(pod: &Pod) -> Object {
    let spec = pod_spec(pod);
    let ours = [
        selector(pod),
        network::serving_label(pod),
        scheduling::one_host_label(pod),
    ];
    let labels = pod
        .settings
        .labels
        .clone()
        .into_iter()
        .chain(ours.into_iter().flatten());
    let annotations = pod.settings.annotations.clone();
    let of_template: Labels = scheduling::eviction_annotation(pod, &spec)
        .into_iter()
        .chain(annotations.clone())
        .chain([handover::units_annotation(pod)])
        .collect();
    let template = ObjectMeta {
        labels: Some(labels.collect()),
        annotations: Some(of_template),
        ..Default::default()
    };
    let mut metadata = metadata(pod, pod.object_name());
    metadata.labels.clone_from(&template.labels);
    metadata
        .annotations
        .get_or_insert_default()
        .extend(annotations);
    object(&Deployment {
        metadata,
        spec: Some(DeploymentSpec {
            replicas: scheduling::replicas(pod),
            selector: matching(selector(pod)),
            strategy: Some(strategy(pod)),
            progress_deadline_seconds: Some(PROGRESS_DEADLINE_SECONDS),
            template: PodTemplateSpec {
                metadata: Some(template),
                spec: Some(spec),
            },
            ..Default::default()
        }),
        ..Default::default()
    })
}

fn strategy(pod: &Pod) -> DeploymentStrategy {
    if pod.runs_once() {
        return DeploymentStrategy {
            type_: Some("Recreate".into()),
            rolling_update: None,
        };
    }
    DeploymentStrategy {
        type_: Some("RollingUpdate".into()),
        rolling_update: Some(RollingUpdateDeployment {
            max_surge: Some(IntOrString::Int(1)),
            max_unavailable: Some(IntOrString::Int(0)),
        }),
    }
}

fn pod_spec(pod: &Pod) -> PodSpec {
    let k8s = &pod.node.k8s;
    let mut spec = match pod.kind {
        PodKind::Systemd => systemd_pod::spec(pod),
        PodKind::Native(native) => native_pod::spec(pod, native),
    };
    files::attach(pod, &mut spec);
    links::attach(pod, &mut spec);
    peers::attach(pod, &mut spec);
    handover::attach(pod, &mut spec);
    let pull_secrets = k8s.image_pull_secrets.iter().cloned();
    spec.image_pull_secrets = non_empty(pull_secrets.map(|name| LocalObjectReference { name }));
    spec.service_account_name = Some(pod.object_name());
    spec.automount_service_account_token = Some(false);
    spec.enable_service_links = Some(false);
    spec.hostname = pod.is_main().then(|| pod.node.name.clone());
    spec.host_aliases = host_aliases(pod);
    foreign::attach(pod, &mut spec);
    if let Some(first) = spec.containers.first_mut() {
        first.ports = container_ports(pod);
    }
    resources::assign(pod, &mut spec);
    scheduling::place(pod, &mut spec);
    let sidecars = spec.init_containers.iter_mut().flatten();
    sidecars
        .chain(&mut spec.containers)
        .for_each(escape_references);
    spec
}

fn container_ports(pod: &Pod) -> Option<Vec<ContainerPort>> {
    let ports = pod.ports();
    let metrics = monitor::ports(pod).into_iter().map(Port::tcp);
    let metrics = metrics.filter(|metrics| !ports.values().any(|port| port == metrics));
    let named = ports.iter().map(|(name, &port)| (Some(name.clone()), port));
    let all = named.chain(metrics.map(|port| (None, port)));
    non_empty(all.map(|(name, port)| ContainerPort {
        name,
        container_port: port.port.into(),
        protocol: Some(port.protocol.as_str().into()),
        ..Default::default()
    }))
}

/// The kubelet writes a pod's `/etc/hosts`, with `localhost` and the pod's host name.
///
/// NixOS maps the node's names to a loopback address. In a role, that would hide the Service of
/// the main pod.
fn host_aliases(pod: &Pod) -> Option<Vec<HostAlias>> {
    let is_own = |name: &str| match name.strip_prefix(&pod.node.name) {
        Some(domain) => domain.is_empty() || (domain.starts_with('.') && !pod.is_main()),
        None => name == "localhost",
    };
    non_empty(pod.node.hosts.iter().filter_map(|(address, names)| {
        let is_loopback = address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let names = names.iter().map(|name| name.to_lowercase());
        let names = non_empty(names.filter(|name| !(is_loopback && is_own(name))))?;
        Some(HostAlias {
            ip: address.clone(),
            hostnames: Some(names),
        })
    }))
}

pub fn service_account(pod: &Pod) -> Object {
    object(&ServiceAccount {
        metadata: metadata(pod, pod.object_name()),
        automount_service_account_token: Some(false),
        ..Default::default()
    })
}

/// Lets a drain evict one replica at a time. It never blocks one, whatever the role's scale.
pub fn disruption_budget(pod: &Pod) -> Option<Object> {
    let budget = PodDisruptionBudget {
        metadata: metadata(pod, pod.object_name()),
        spec: Some(PodDisruptionBudgetSpec {
            max_unavailable: Some(IntOrString::Int(1)),
            selector: Some(matching(selector(pod))),
            unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
            ..Default::default()
        }),
        ..Default::default()
    };
    (!pod.is_main()).then(|| object(&budget))
}
