//! What OpenBao must know about the pods: a policy and an auth role for each identity.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::apply::quoted;
use crate::node::MAIN;
use crate::plan::{Plan, Runs, SecretValue, Service};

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

    fn of_service(service: &'a Service) -> Self {
        let mut policy = Self::default();
        for secret in service.secrets.values() {
            let path = literal(secret.path.trim_matches('/'));
            match &secret.value {
                SecretValue::Template { parameters, .. } if !parameters.is_empty() => {
                    let allowed = &mut policy.allow(path, "update").allowed_parameters;
                    for (key, value) in parameters {
                        // The agent trims what it sends.
                        allowed.entry(key.trim()).or_default().insert(value.trim());
                    }
                }
                _ => _ = policy.allow(path, "read"),
            }
        }
        policy
    }

    fn of_node(plan: &'a Plan) -> Self {
        let mut policy = Self::default();
        for (path, capabilities) in &plan.k8s.openbao.node_policy {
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
    let (namespace, openbao) = (&plan.k8s.namespace, &plan.k8s.openbao);
    if openbao.address.is_none() {
        return BTreeMap::new();
    }
    let mut node_pods = vec![MAIN];
    let mut identities = Vec::new();
    for (name, role) in &plan.roles {
        match &role.runs {
            Runs::Node { .. } => node_pods.push(name),
            Runs::Service(service) if service.secrets.is_empty() => {}
            Runs::Service(service) => {
                identities.push((vec![name.as_str()], Policy::of_service(service)));
            }
        }
    }
    identities.insert(0, (node_pods, Policy::of_node(plan)));

    let mut files = BTreeMap::new();
    let mut script = String::from(
        r#"#!/bin/sh
# Writes the policies and auth roles of this node to the server at BAO_ADDR.
set -eu
cd -- "$(dirname -- "$0")"
"#,
    );
    for (pods, mut policy) in identities {
        // `modules/k8s/secrets-config.nix` logs in under this name.
        let name = format!("{namespace}.{}", plan.object_name(pods[0]));
        for (path, capability) in HOUSEKEEPING {
            policy.allow(path, capability);
        }
        let accounts = Vec::from_iter(pods.iter().map(|pod| plan.object_name(pod)));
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
