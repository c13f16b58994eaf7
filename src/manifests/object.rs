//! What all objects share: names and labels.

use std::collections::BTreeMap;

use k8s_openapi::Resource;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::Serialize;

use crate::analysis::pods::Pod;
use crate::node::{MAIN, Node};

pub type Labels = BTreeMap<String, String>;

/// A Kubernetes object of any kind.
pub type Object = serde_json::Value;

pub fn object(typed: &(impl Resource + Serialize)) -> Object {
    serde_json::to_value(typed).expect("Kubernetes objects are JSON")
}

/// The metadata of an object that belongs to a pod.
pub fn metadata(pod: &Pod, name: String) -> ObjectMeta {
    ObjectMeta {
        labels: Some(selector(pod)),
        ..node_metadata(pod.node, name)
    }
}

/// The metadata of an object that belongs to the whole node. It has the labels of the main pod.
pub fn node_metadata(node: &Node, name: String) -> ObjectMeta {
    // Flux would replace `${…}` in a user's text, and kustomize undoes any escape of ours.
    let verbatim = labels([("kustomize.toolkit.fluxcd.io/substitute", "disabled")]);
    ObjectMeta {
        name: Some(name),
        namespace: Some(node.k8s.namespace.clone()),
        labels: Some(selector_of(node, MAIN)),
        annotations: Some(verbatim),
        ..Default::default()
    }
}

const MANAGER: &str = "app.kubernetes.io/managed-by";
const MANAGED_BY: &str = "pod-roles";
const NODE: &str = "app.kubernetes.io/name";
const POD: &str = "app.kubernetes.io/component";

pub fn is_selector_label(key: &str) -> bool {
    [MANAGER, NODE, POD].contains(&key)
}

/// The pod that a Deployment of ours runs: `main`, or a role.
pub fn pod_of(deployment: &Object) -> Option<&str> {
    let labels = &deployment["spec"]["selector"]["matchLabels"];
    labels[POD]
        .as_str()
        .filter(|_| labels[MANAGER] == MANAGED_BY)
}

/// The labels of all pods and objects of the node.
pub fn node_selector(node: &Node) -> Labels {
    selector_of_node(&node.name)
}

pub fn selector_of_node(name: &str) -> Labels {
    labels([(MANAGER, MANAGED_BY), (NODE, name)])
}

/// The labels of a pod and of its objects.
pub fn selector(pod: &Pod) -> Labels {
    selector_of(pod.node, pod.name)
}

pub fn selector_of(node: &Node, pod: &str) -> Labels {
    let mut selector = node_selector(node);
    selector.insert(POD.into(), pod.into());
    selector
}

/// A selector as kubectl and the API take it: `a=1,b=2`.
pub fn selector_text(labels: &Labels) -> String {
    let pairs: Vec<_> = labels
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    pairs.join(",")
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
    let items: Vec<T> = items.into_iter().collect();
    (!items.is_empty()).then_some(items)
}
