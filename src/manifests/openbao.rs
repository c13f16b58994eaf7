//! What OpenBao must know about the pods: a policy and an auth role for each identity.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::apply::quoted;
use crate::analysis::pods::Pod;
use crate::node::Node;
use crate::plan::Plan;

/// What the agent needs to keep its login and its leases. The policy `default` allows more.
const HOUSEKEEPING: [(&str, &str); 4] = [
    ("auth/token/lookup-self", "read"),
    ("auth/token/renew-self", "update"),
    ("sys/leases/lookup", "update"),
    ("sys/leases/renew", "update"),
];

#[derive(Default)]
struct Policy<'a>(BTreeMap<String, Rule<'a>>);

#[derive(Default, Serialize)]
struct Rule<'a> {
    capabilities: BTreeSet<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    allowed_parameters: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Policy<'a> {
    fn allow(&mut self, path: impl Into<String>, capability: &'a str) -> &mut Rule<'a> {
        let rule = self.0.entry(path.into()).or_default();
        rule.capabilities.insert(capability);
        rule
    }

    fn of_secrets(pod: &'a Pod) -> Self {
        let mut policy = Self::default();
        for secret in pod.secrets().values() {
            let path = literal(secret.path.trim_matches('/'));
            if secret.parameters.is_empty() {
                policy.allow(path, "read");
                continue;
            }
            let allowed = &mut policy.allow(path, "update").allowed_parameters;
            for (key, value) in &secret.parameters {
                // The agent trims what it sends.
                allowed.entry(key.trim()).or_default().insert(value.trim());
            }
        }
        policy
    }

    fn of_node(node: &'a Node) -> Self {
        let mut policy = Self::default();
        for (path, capabilities) in &node.k8s.openbao.node_policy {
            for capability in capabilities {
                policy.allow(path, capability);
            }
        }
        policy
    }
}

/// In a policy, `{{` starts a template and has no escape. The nearest thing is a prefix.
fn literal(path: &str) -> String {
    match path.split_once("{{") {
        Some((before, _)) => format!("{before}{{*"),
        None => path.to_owned(),
    }
}

/// The files below `openbao/`. A node that has no server needs none.
pub fn files(plan: &Plan) -> BTreeMap<String, String> {
    let (namespace, openbao) = (&plan.node.k8s.namespace, &plan.node.k8s.openbao);
    if openbao.address.is_none() {
        return BTreeMap::new();
    }
    // An identity has a name, the ServiceAccounts that may log in as it, and a policy.
    let of_node = plan.pods.iter().filter(|pod| pod.request.service.is_none());
    let of_node: Vec<_> = of_node.map(Pod::object_name).collect();
    let mut identities = vec![(plan.node.name.clone(), of_node, Policy::of_node(plan.node))];
    identities.retain(|(_, accounts, _)| !accounts.is_empty());
    for pod in plan.pods.iter().filter(|pod| !pod.secrets().is_empty()) {
        identities.push((
            pod.object_name(),
            vec![pod.object_name()],
            Policy::of_secrets(pod),
        ));
    }

    let mut files = BTreeMap::new();
    let mut script = String::from(
        r#"#!/bin/sh
# Writes the policies and auth roles of this node to the server at BAO_ADDR.
set -eu
cd -- "$(dirname -- "$0")"
"#,
    );
    for (name, accounts, mut policy) in identities {
        // `nix/image/agent.nix` logs in under this name.
        let name = format!("{namespace}.{name}");
        for (path, capability) in HOUSEKEEPING {
            policy.allow(path, capability);
        }
        let role = json!({
            "bound_service_account_names": accounts,
            "bound_service_account_namespaces": [namespace],
            "audience": openbao.audience,
            "token_policies": [name],
            "token_no_default_policy": true,
            // Leases end with their token. This one lasts while the agent renews it.
            "token_period": "24h",
        });
        let role_path = format!("auth/{}/role/{name}", openbao.auth_path);
        for (command, target, kind, content) in [
            ("policy write", &name, "policy", json!({ "path": policy.0 })),
            ("write", &role_path, "role", role),
        ] {
            let file = format!("{name}.{kind}.json");
            let (target, input) = (quoted(target), quoted(&file));
            script += &format!("\"${{BAO:-bao}}\" {command} {target} - <{input}\n");
            files.insert(format!("openbao/{file}"), format!("{content:#}\n"));
        }
    }
    files.insert("openbao/load.sh".into(), script);
    files
}
