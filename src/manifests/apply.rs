//! The command that applies the manifests, and deletes what an earlier plan of the node left.

use super::object::{node_selector, selector_text};
use crate::node::Node;

/// Every kind that we render, except the volume claim. kubectl's default list has the claim, and
/// lacks half of these.
const PRUNED: [&str; 9] = [
    "apps/v1/Deployment",
    "coordination.k8s.io/v1/Lease",
    "core/v1/ConfigMap",
    "core/v1/Service",
    "core/v1/ServiceAccount",
    "networking.k8s.io/v1/NetworkPolicy",
    "policy/v1/PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1/Role",
    "rbac.authorization.k8s.io/v1/RoleBinding",
];

pub fn script(node: &Node) -> String {
    let namespace = quoted(&node.k8s.namespace);
    let selector = quoted(&selector_text(&node_selector(node)));
    let kinds = PRUNED.join(" \\\n  --prune-allowlist ");
    format!(
        r#"#!/bin/sh
# Applies the manifests, and deletes the objects of this node that they no longer hold.
# It never deletes the volume claim. Arguments go to kubectl, as in --dry-run=server.
exec kubectl apply --kustomize "$(dirname -- "$0")/manifests" --namespace {namespace} \
  --prune --selector {selector} \
  --prune-allowlist {kinds} \
  "$@"
"#
    )
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
