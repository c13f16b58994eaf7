//! On which hosts a pod runs, and how many replicas it has.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec, MetricSpec,
    MetricTarget, ResourceMetricSource,
};
use k8s_openapi::api::core::v1::{
    Affinity, PodAffinity, PodAffinityTerm, PodSpec, TopologySpreadConstraint,
};

use super::object::{
    Labels, Object, labels, matching, metadata, node_selector, non_empty, object, selector,
};
use crate::analysis::pods::Pod;
use crate::node::{Autoscale, ServiceType};

const HOST: &str = "kubernetes.io/hostname";

pub fn place(pod: &Pod, spec: &mut PodSpec) {
    let architecture = pod.node.architecture.iter();
    let mut hosts: Labels = architecture
        .map(|it| ("kubernetes.io/arch".into(), it.clone()))
        .collect();
    hosts.extend(pod.settings.node_selector.clone());
    spec.node_selector = (!hosts.is_empty()).then_some(hosts);
    spec.tolerations = non_empty(pod.settings.tolerations.iter().cloned());
    let mut neighbours = one_host_label(pod);
    if neighbours.is_empty() {
        // A role with one replica has it too, so that a change of size restarts no pod.
        spec.topology_spread_constraints = (!pod.runs_once()).then(|| vec![spread(pod)]);
        return;
    }
    // The first of them matches its own term, and may go to any host.
    neighbours.extend(node_selector(pod.node));
    spec.affinity = Some(Affinity {
        pod_affinity: Some(PodAffinity {
            required_during_scheduling_ignored_during_execution: Some(vec![PodAffinityTerm {
                label_selector: Some(matching(neighbours)),
                topology_key: HOST.into(),
                ..Default::default()
            }]),
            ..Default::default()
        }),
        ..Default::default()
    });
}

/// The label of the pods that must share a host: for a volume, or since a load balancer sends all
/// ports of a Service to each host that has one of its pods.
pub fn one_host_label(pod: &Pod) -> Labels {
    let k8s = &pod.node.k8s;
    let mut volumes = k8s.volumes.values();
    let public = || {
        k8s.served
            .ports
            .values()
            .filter(|it| it.kind != ServiceType::ClusterIP)
    };
    let mut own = public().filter(|it| it.pod == pod.name);
    match volumes.any(|it| it.one_host && it.is_in(pod.name))
        || own.any(|own| public().any(|it| it.kind == own.kind && it.pod != own.pod))
    {
        true => labels([("pod-roles/one-host", "true")]),
        false => Labels::new(),
    }
}

/// The cluster autoscaler keeps a host while a pod has scratch space on its disk, unless this names it.
pub fn eviction_annotation(pod: &Pod, spec: &PodSpec) -> Option<(String, String)> {
    let volumes = spec.volumes.iter().flatten();
    let on_disk = volumes.filter(|it| it.empty_dir.as_ref().is_some_and(|it| it.medium.is_none()));
    let names = non_empty(on_disk.map(|it| it.name.as_str())).filter(|_| !pod.is_main())?;
    let key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
    Some((key.into(), names.join(",")))
}

/// Prefers different hosts for the replicas of one version. It never keeps a pod from running.
fn spread(pod: &Pod) -> TopologySpreadConstraint {
    TopologySpreadConstraint {
        topology_key: HOST.into(),
        max_skew: 1,
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(matching(selector(pod))),
        match_label_keys: Some(vec!["pod-template-hash".into()]),
        ..Default::default()
    }
}

/// The size that each apply sets. There is none if something else scales the role.
pub fn replicas(pod: &Pod) -> Option<i32> {
    let replicas = pod.request.replicas.try_into().unwrap_or(i32::MAX);
    pod.settings.autoscale.is_none().then_some(replicas)
}

pub fn autoscaler(pod: &Pod) -> Option<Object> {
    let Some(Autoscale::ByCpu(scale)) = &pod.settings.autoscale else {
        return None;
    };
    let cpu = ResourceMetricSource {
        name: "cpu".into(),
        target: MetricTarget {
            type_: "Utilization".into(),
            average_utilization: Some(scale.cpu_percent),
            ..Default::default()
        },
    };
    let spec = HorizontalPodAutoscalerSpec {
        scale_target_ref: CrossVersionObjectReference {
            api_version: Some("apps/v1".into()),
            kind: "Deployment".into(),
            name: pod.object_name(),
        },
        min_replicas: Some(scale.min),
        max_replicas: scale.max,
        metrics: Some(vec![MetricSpec {
            type_: "Resource".into(),
            resource: Some(cpu),
            ..Default::default()
        }]),
        behavior: None,
    };
    Some(object(&HorizontalPodAutoscaler {
        metadata: metadata(pod, pod.object_name()),
        spec: Some(spec),
        status: None,
    }))
}
