//! What the operator writes in Kubernetes's own terms: further objects, and patches.

use serde_json::{Value, json};

use super::object::{Object, node_metadata};
use super::storage::KEEP;
use crate::analysis::pods::Pod;
use crate::node::Node;

/// The entries of `extraObjects`, with the namespace and the labels by which `apply.sh` finds them.
pub fn objects(node: &Node) -> Vec<Object> {
    let complete = |entry: &serde_json::Map<String, Value>| {
        let mut object = Value::from(entry.clone());
        let mut ours = json!(node_metadata(node, String::new()));
        if object["kind"] == "PersistentVolumeClaim" {
            for (key, value) in KEEP {
                ours["annotations"][key] = json!(value);
            }
        }
        fill_in(&mut object["metadata"], ours);
        object
    };
    node.k8s.extra_objects.iter().map(complete).collect()
}

/// The pod's patch, with the fields by which kustomize finds the Deployment.
pub fn patch(pod: &Pod) -> Option<Object> {
    let mut patch = Value::from(pod.settings.patch.clone());
    let metadata = json!({ "name": pod.object_name(), "namespace": pod.node.k8s.namespace });
    fill_in(
        &mut patch,
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata }),
    );
    (!pod.settings.patch.is_empty()).then_some(patch)
}

/// Adds the fields of `defaults` that `value` lacks, at any depth.
fn fill_in(value: &mut Value, defaults: Value) {
    match (value, defaults) {
        (Value::Object(fields), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill_in(fields.entry(key).or_insert(Value::Null), default);
            }
        }
        (value @ Value::Null, default) => *value = default,
        _ => {}
    }
}
