//! Finds out whether a namespace denies egress, and where its pods reach the API server.

use std::net::SocketAddr;

use anyhow::Result;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::json::{entries, name, text};
use crate::manifests::node_selector;
use crate::node::Node;

/// Whether a policy other than ours already closes the egress of all the node's pods. Then ours can
/// only open something.
pub fn is_denied(policies: &[Value], node: &Node) -> bool {
    let (labels, ours) = (node_selector(node), format!("{}.egress", node.name));
    let isolates = |policy: &Value| {
        let (spec, selector) = (&policy["spec"], &policy["spec"]["podSelector"]);
        let mut wanted = selector["matchLabels"].as_object().into_iter().flatten();
        policy["kind"] == "NetworkPolicy"
            && name(policy) != ours
            && entries(&spec["policyTypes"]).any(|it| it == "Egress")
            && entries(&selector["matchExpressions"]).next().is_none()
            && wanted.all(|(key, value)| labels.get(key).is_some_and(|it| it == text(value)))
    };
    let mut policies = policies.to_vec();
    // Those of this node stay only if it still has them.
    policies.retain(|it| {
        labels
            .iter()
            .any(|(key, value)| it["metadata"]["labels"][key] != **value)
    });
    policies.extend(node.k8s.extra_objects.iter().cloned().map(Value::from));
    policies.iter().any(isolates)
}

/// A policy sees the address behind the Service. There are none if this account may not look.
pub fn api_servers(cluster: &Cluster) -> Result<Vec<String>> {
    let slices = cluster.look(&["endpointslice", "kubernetes", "--namespace=default"])?;
    let mut found = Vec::new();
    for slice in slices.iter().flatten() {
        for address in entries(&slice["endpoints"]).flat_map(|it| entries(&it["addresses"])) {
            for port in entries(&slice["ports"]).filter_map(|it| it["port"].as_u64()) {
                found.push(SocketAddr::new(text(address).parse()?, port.try_into()?).to_string());
            }
        }
    }
    Ok(found)
}
