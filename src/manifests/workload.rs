//! Deployments, and the objects that their pods need.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::api::apps::v1::{
    Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment,
};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, HostAlias, LocalObjectReference, PersistentVolumeClaim,
    PersistentVolumeClaimSpec, PodSpec, PodTemplateSpec, ResourceRequirements, ServiceAccount,
    VolumeResourceRequirements,
};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{Object, labels, matching, metadata, non_empty, selector};
use super::{node_pod, peers, service_pod};
use crate::node::{MAIN, Metrics, Port, Resources};
use crate::plan::{Plan, Role, Runs};

pub fn main_deployment(plan: &Plan) -> Object {
    let mut spec = node_pod::spec(plan, MAIN);
    spec.containers[0].ports = container_ports(&plan.k8s.served.main_ports(), None);
    let strategy = DeploymentStrategy {
        type_: Some("Recreate".into()),
        rolling_update: None,
    };
    deployment(plan, MAIN, 1, strategy, spec)
}

pub fn role_deployment(plan: &Plan, name: &str, role: &Role) -> Object {
    let mut spec = match &role.runs {
        Runs::Node { .. } => node_pod::spec(plan, name),
        Runs::Service(service) => service_pod::spec(plan, name, role, service),
    };
    spec.containers[0].ports = container_ports(&role.ports, role.metrics.as_ref());
    peers::attach(plan, name, role, &mut spec);
    let strategy = DeploymentStrategy {
        type_: Some("RollingUpdate".into()),
        rolling_update: Some(RollingUpdateDeployment {
            max_surge: Some(IntOrString::Int(1)),
            max_unavailable: Some(IntOrString::Int(0)),
        }),
    };
    deployment(plan, name, role.replicas, strategy, spec)
}

fn deployment(
    plan: &Plan,
    pod: &str,
    replicas: u32,
    strategy: DeploymentStrategy,
    mut spec: PodSpec,
) -> Object {
    let pull_secrets = plan.k8s.image_pull_secrets.iter().cloned();
    spec.image_pull_secrets = non_empty(pull_secrets.map(|name| LocalObjectReference { name }));
    spec.service_account_name = Some(plan.object_name(pod));
    spec.automount_service_account_token = Some(false);
    spec.enable_service_links = Some(false);
    spec.host_aliases = host_aliases(plan, pod);
    spec.containers[0].resources = plan.k8s.resources.get(pod).map(requirements);
    (spec.init_containers.iter_mut().flatten())
        .chain(&mut spec.containers)
        .for_each(escape_references);

    Object::new(&Deployment {
        metadata: metadata(plan, pod, plan.object_name(pod)),
        spec: Some(DeploymentSpec {
            replicas: Some(replicas.try_into().unwrap_or(i32::MAX)),
            selector: matching(selector(plan, pod)),
            strategy: Some(strategy),
            template: PodTemplateSpec {
                metadata: Some(ObjectMeta {
                    labels: Some(selector(plan, pod)),
                    ..Default::default()
                }),
                spec: Some(spec),
            },
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// In these fields the kubelet replaces `$(NAME)` by a variable, and `$$` by `$`.
pub fn escape_references(container: &mut Container) {
    let probes = [
        &mut container.startup_probe,
        &mut container.readiness_probe,
        &mut container.liveness_probe,
    ];
    let probes = (probes.into_iter().flatten()).filter_map(|probe| probe.exec.as_mut());
    let words = [&mut container.command, &mut container.args]
        .into_iter()
        .chain(probes.map(|exec| &mut exec.command));
    let values = (container.env.iter_mut().flatten()).filter_map(|env| env.value.as_mut());
    for text in words.flatten().flatten().chain(values) {
        *text = text.replace('$', "$$");
    }
}

fn container_ports(
    ports: &BTreeMap<String, Port>,
    metrics: Option<&Metrics>,
) -> Option<Vec<ContainerPort>> {
    let metrics = (metrics.map(|metrics| Port::tcp(metrics.port)))
        .filter(|metrics| !ports.values().any(|port| port == metrics));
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
fn host_aliases(plan: &Plan, pod: &str) -> Option<Vec<HostAlias>> {
    let is_own = |name: &str| match name.strip_prefix(&plan.node) {
        Some(domain) => domain.is_empty() || (domain.starts_with('.') && pod != MAIN),
        None => name == "localhost",
    };
    non_empty(plan.hosts.iter().filter_map(|(address, names)| {
        let is_loopback = address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let names = names.iter().map(|name| name.to_lowercase());
        let names = non_empty(names.filter(|name| !(is_loopback && is_own(name))))?;
        Some(HostAlias {
            ip: address.clone(),
            hostnames: Some(names),
        })
    }))
}

fn requirements(resources: &Resources) -> ResourceRequirements {
    let quantities = |amounts: &BTreeMap<String, String>| {
        let all = (amounts.iter()).map(|(name, amount)| (name.clone(), Quantity(amount.clone())));
        (!amounts.is_empty()).then(|| all.collect())
    };
    ResourceRequirements {
        requests: quantities(&resources.requests),
        limits: quantities(&resources.limits),
        ..Default::default()
    }
}

pub fn service_account(plan: &Plan, pod: &str) -> Object {
    Object::new(&ServiceAccount {
        metadata: metadata(plan, pod, plan.object_name(pod)),
        automount_service_account_token: Some(false),
        ..Default::default()
    })
}

pub fn volume_claim(plan: &Plan) -> Object {
    let storage = &plan.k8s.storage;
    let mut metadata = metadata(plan, MAIN, plan.node.clone());
    metadata.annotations.get_or_insert_default().extend(labels([
        (
            "argocd.argoproj.io/sync-options",
            "Prune=false,Delete=false",
        ),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ]));
    Object::new(&PersistentVolumeClaim {
        metadata,
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            storage_class_name: storage.class_name.clone(),
            resources: Some(VolumeResourceRequirements {
                requests: Some([("storage".into(), Quantity(storage.size.clone()))].into()),
                limits: None,
            }),
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// Lets a drain evict one replica at a time. It never blocks one, whatever the role's scale.
pub fn disruption_budget(plan: &Plan, role: &str) -> Object {
    Object::new(&PodDisruptionBudget {
        metadata: metadata(plan, role, plan.object_name(role)),
        spec: Some(PodDisruptionBudgetSpec {
            max_unavailable: Some(IntOrString::Int(1)),
            selector: Some(matching(selector(plan, role))),
            unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
            ..Default::default()
        }),
        ..Default::default()
    })
}
