//! What all objects share: names, labels, and the small parts of a pod.

use std::collections::BTreeMap;

use k8s_openapi::Resource;
use k8s_openapi::api::core::v1::{EmptyDirVolumeSource, EnvVar, Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::Serialize;
use serde_json::Value;

use crate::plan::Plan;

pub type Labels = BTreeMap<String, String>;

/// A Kubernetes object of any kind.
pub struct Object(Value);

impl Object {
    pub fn new(object: &(impl Resource + Serialize)) -> Self {
        Self(serde_json::to_value(object).expect("Kubernetes objects are JSON"))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

/// The metadata of an object that belongs to `pod`: `main`, or a role.
pub fn metadata(plan: &Plan, pod: &str, name: String) -> ObjectMeta {
    // Flux would replace `${…}` in a user's text, and kustomize undoes any escape of ours.
    let verbatim = labels([("kustomize.toolkit.fluxcd.io/substitute", "disabled")]);
    ObjectMeta {
        name: Some(name),
        namespace: Some(plan.k8s.namespace.clone()),
        labels: Some(selector(plan, pod)),
        annotations: Some(verbatim),
        ..Default::default()
    }
}

/// The labels of all pods and objects of the node.
pub fn node_selector(plan: &Plan) -> Labels {
    labels([
        ("app.kubernetes.io/managed-by", "pod-roles"),
        ("app.kubernetes.io/name", &plan.node),
    ])
}

/// The labels of the pods and objects of `main` or of a role.
pub fn selector(plan: &Plan, pod: &str) -> Labels {
    let mut selector = node_selector(plan);
    selector.insert("app.kubernetes.io/component".into(), pod.into());
    selector
}

pub fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    Labels::from(pairs.map(|(key, value)| (key.into(), value.into())))
}

pub fn matching(labels: Labels) -> LabelSelector {
    LabelSelector {
        match_labels: Some(labels),
        ..Default::default()
    }
}

/// A list for a field that is left out when it is empty.
pub fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

pub fn env(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.into(),
        value: Some(value.into()),
        ..Default::default()
    }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: path.into(),
        ..Default::default()
    }
}

pub fn memory_volume(name: &str) -> Volume {
    Volume {
        name: name.into(),
        empty_dir: Some(EmptyDirVolumeSource {
            medium: Some("Memory".into()),
            ..Default::default()
        }),
        ..Default::default()
    }
}
