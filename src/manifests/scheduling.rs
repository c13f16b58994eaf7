//! On which hosts a pod runs, and how many replicas it has.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec, MetricSpec,
    MetricTarget, ResourceMetricSource,
};
use k8s_openapi::api::core::v1::{PodSpec, TopologySpreadConstraint};

use super::object::{Labels, Object, matching, metadata, non_empty, object, selector};
use crate::analysis::pods::Pod;
use crate::node::Autoscale;

pub fn place(pod: &Pod, spec: &mut PodSpec) {
    let architecture = pod.node.architecture.iter();
    let mut hosts: Labels = architecture
        .map(|it| ("kubernetes.io/arch".into(), it.clone()))
        .collect();
    hosts.extend(pod.settings.node_selector.clone());
    spec.node_selector = (!hosts.is_empty()).then_some(hosts);
    spec.tolerations = non_empty(pod.settings.tolerations.iter().cloned());
    // A role with one replica has it too, so that a change of size restarts no pod.
    spec.topology_spread_constraints = (!pod.runs_once()).then(|| vec![spread(pod)]);
}

/// Prefers different hosts for the replicas of one version. It never keeps a pod from running.
fn spread(pod: &Pod) -> TopologySpreadConstraint {
    TopologySpreadConstraint {
        topology_key: "kubernetes.io/hostname".into(),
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
