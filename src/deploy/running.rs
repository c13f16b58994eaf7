//! What a cluster has of a node before a deploy.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::record::Record;
use super::{is_same, resource};
use crate::cluster::Cluster;
use crate::manifests;
use crate::node::Node;

pub struct Running {
    pub(super) record: Option<Record>,
    /// The node's objects of each kind that it has or had.
    pub(super) live: Vec<Value>,
    /// All NetworkPolicies of the namespace.
    pub policies: Vec<Value>,
}

impl Running {
    pub fn fetch(cluster: &Cluster, node: &Node) -> Result<Self> {
        let get = |kinds: &BTreeSet<String>| cluster.own(&Vec::from_iter(kinds.clone()).join(","));
        let rendered: Vec<_> = manifests::all_objects(node).collect();
        let usual = ["ConfigMap", "Deployment.v1.apps", "PersistentVolumeClaim"];
        let usual = BTreeSet::from(usual.map(String::from));
        let mut kinds = usual.clone();
        kinds.extend(rendered.iter().map(resource));
        let (live, policies) = rayon::join(
            // The cluster may lack one of the other kinds, and then the dry run says so.
            || get(&kinds).or_else(|_| get(&usual)),
            || cluster.look(&["networkpolicies"]),
        );
        let mut live = live?;
        let record = Record::take(&mut live, &node.name);
        let former = record.iter().flat_map(Record::kinds);
        let former: BTreeSet<_> = former.filter(|it| !kinds.contains(it)).collect();
        if !former.is_empty() {
            live.extend(get(&former).unwrap_or_default());
        }
        // A controller can copy labels to what it makes.
        live.retain(|it| {
            it["metadata"]["ownerReferences"].is_null()
                || rendered.iter().any(|new| is_same(new, it))
        });
        let policies = policies?.unwrap_or_default();
        Ok(Self {
            record,
            live,
            policies,
        })
    }
}

/// What `kubectl apply` was last given for the object.
pub fn last_applied(live: &Value) -> Option<Value> {
    let annotations = &live["metadata"]["annotations"];
    serde_json::from_str(annotations["kubectl.kubernetes.io/last-applied-configuration"].as_str()?)
        .ok()
}

/// Whether it is certain that an apply would leave the object as it is: the last one had the same
/// text, and nobody has changed one of its fields since.
pub fn is_applied(new: &Value, live: &Value) -> bool {
    last_applied(live).as_ref() == Some(new) && is_within(new, live)
}

/// The API server adds defaults, and drops empty texts.
fn is_within(new: &Value, live: &Value) -> bool {
    match (new, live) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, it)| is_within(it, &live[key]))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_within(a, b))
        }
        _ => new == live || new == "" && live.is_null(),
    }
}

#[test]
fn an_object_counts_as_applied_only_with_the_same_text_and_no_later_edit() {
    use serde_json::json;

    let live = |applied: &Value, replicas: u32| {
        let annotations =
            json!({ "kubectl.kubernetes.io/last-applied-configuration": applied.to_string() });
        json!({ "metadata": { "annotations": annotations }, "spec": { "replicas": replicas, "paused": true } })
    };
    let new = json!({ "spec": { "replicas": 2 } });
    assert!(is_applied(&new, &live(&new, 2)));
    assert!(!is_applied(&new, &live(&new, 5)));
    assert!(!is_applied(
        &new,
        &live(&json!({ "spec": { "replicas": 2, "paused": true } }), 2)
    ));
}
