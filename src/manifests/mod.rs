//! The Kubernetes objects of a plan.

mod additions;
mod agent;
mod apply;
mod container;
mod egress;
mod files;
mod foreign;
mod handover;
mod health;
mod ingress;
mod links;
pub mod merge;
mod monitor;
mod native_pod;
mod network;
mod object;
mod openbao;
mod peers;
mod resources;
mod restarts;
mod scheduling;
mod sidecar;
mod storage;
mod systemd_pod;
mod workload;
mod yaml;

use std::collections::BTreeMap;

use serde_json::json;

use crate::analysis::pods::Pod;
use crate::node::Node;
use crate::plan::Plan;
pub use additions::is_pruned;
pub use apply::quoted;
use object::Object;
pub use object::{is_selector_label, node_selector, pod_of, selector_of_node, selector_text};
pub use workload::deployment;

/// The file of the main pod's objects, and of those that belong to the whole node.
const NODE_FILE: &str = "node.yaml";

/// The files that `generate` writes for the cluster, by path below its output.
pub fn render(plan: &Plan) -> BTreeMap<String, String> {
    let objects = objects(plan);
    let mut kustomization = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": objects.keys().collect::<Vec<_>>(),
    });
    let mut files = openbao::files(plan);
    for (file, objects) in objects {
        files.insert(format!("manifests/{file}"), yaml::stream(&objects));
    }
    let patches = plan
        .pods
        .iter()
        .filter_map(|pod| Some((pod.name, additions::patch(pod)?)));
    let mut entries = Vec::new();
    for (pod, patch) in patches {
        let file = format!("patch-{pod}.yaml");
        files.insert(format!("manifests/{file}"), yaml::stream([&patch]));
        entries.push(json!({ "path": file }));
    }
    if !entries.is_empty() {
        kustomization["patches"] = entries.into();
    }
    files.insert(
        "manifests/kustomization.yaml".into(),
        yaml::stream([&kustomization]),
    );
    files.insert("apply.sh".into(), apply::script(plan.node));
    files
}

/// All objects, by the name of their file.
pub fn objects(plan: &Plan) -> BTreeMap<String, Vec<Object>> {
    let mut of_node = storage::claims(plan);
    of_node.push(network::node_policy(plan.node));
    of_node.extend(egress::policy(plan));
    of_node.extend(network::node_services(plan.node));
    of_node.extend(links::node_objects(plan));
    of_node.extend(handover::node_objects(plan));
    of_node.extend(additions::objects(plan.node));
    let mut files = BTreeMap::from([(NODE_FILE.to_owned(), of_node)]);
    for pod in &plan.pods {
        let file = if pod.is_main() {
            NODE_FILE.into()
        } else {
            format!("role-{}.yaml", pod.name)
        };
        files.entry(file).or_default().extend(objects_of(pod));
    }
    files
}

/// All objects of a node that may not have been checked yet.
pub fn all_objects(node: &Node) -> impl Iterator<Item = Object> {
    let pods = Pod::all(node);
    objects(&Plan { node, pods }).into_values().flatten()
}

fn objects_of(pod: &Pod) -> Vec<Object> {
    let mut objects = vec![workload::service_account(pod)];
    objects.extend(peers::objects(pod));
    objects.extend(restarts::objects(pod));
    objects.extend(links::objects(pod));
    objects.extend(foreign::objects(pod));
    objects.extend(handover::objects(pod));
    objects.extend(network::serve(pod));
    objects.extend(network::metrics(pod));
    objects.extend(ingress::objects(pod));
    objects.extend(monitor::objects(pod));
    objects.push(deployment(pod));
    objects.extend(scheduling::autoscaler(pod));
    objects.extend(workload::disruption_budget(pod));
    objects
}

#[cfg(test)]
mod tests;
