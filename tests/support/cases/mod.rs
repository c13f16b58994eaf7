//! Nodes as data: the table in `tests/data/rules`, seeded random ones, and the forms that each
//! implementation of the rules reads.

mod random;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Map, Value, json};

#[allow(
    unused_imports,
    reason = "each test program uses a part of this module"
)]
pub use random::random;

use crate::support::common::in_repo;

/// "code subject" of each finding.
pub type Findings = BTreeSet<String>;

pub struct Case {
    pub name: String,
    pub method: String,
    /// NixOS options.
    pub node: Value,
}

pub fn table() -> Vec<(Case, Findings)> {
    let read = |name: &str| -> Map<String, Value> {
        toml::from_str(&fs::read_to_string(in_repo("tests/data/rules").join(name)).unwrap())
            .unwrap()
    };
    let base = Value::Object(read("base.toml"));
    let cases = read("rules.toml").into_iter().map(|(name, case)| {
        let method = case["method"].as_str().unwrap_or("k8s").into();
        let node = merged(base.clone(), case.get("node").unwrap_or(&json!({})));
        (
            Case { name, method, node },
            serde_json::from_value(case["expect"].clone()).unwrap(),
        )
    });
    cases.collect()
}

pub fn merged(base: Value, changes: &Value) -> Value {
    let (Value::Object(mut base), Value::Object(changes)) = (base, changes) else {
        return changes.clone();
    };
    for (key, change) in changes {
        let old = base.remove(key).unwrap_or_default();
        base.insert(key.clone(), merged(old, change));
    }
    Value::Object(base)
}

pub fn findings(list: &Value) -> Findings {
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap().to_owned();
    let list = list.as_array().unwrap().iter();
    list.map(|finding| format!("{} {}", text(finding, "code"), text(finding, "subject")))
        .collect()
}

/// Data as the text of a Nix expression.
pub fn nix(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[ {} ]", Vec::from_iter(items.iter().map(nix)).join(" ")),
        Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{} = {};\n", nix(&json!(key)), nix(value)));
            format!("{{\n{}}}", String::from_iter(entries))
        }
        scalar => scalar.to_string().replace('$', "\\$"),
    }
}

impl Case {
    /// The node as `nix/facts.nix` would give it, with the options' defaults filled in.
    pub fn facts(&self) -> Value {
        let at = |pointer: &str| self.node.pointer(pointer).cloned().unwrap_or(json!({}));
        let open = json!({
            "allowedTCPPorts": [], "allowedTCPPortRanges": [], "allowedUDPPorts": [], "allowedUDPPortRanges": [],
        });
        let port = json!({ "protocol": "TCP" });
        let lists = json!({
            "roles": {}, "units": {}, "services": {}, "mainUnits": [], "sharedUnits": [], "machineUnits": [],
            "readinessExempt": [],
        });
        let k8s = json!({
            "namespace": "default", "registry": "localhost", "resources": {}, "served": { "ports": {}, "sources": { "namespaces": [] } },
        });
        let firewall = merged(
            json!({ "enable": true, "interfaces": {}, "trustedInterfaces": [] }),
            &open,
        );

        let mut facts = merged(lists, &at("/fediversity/podRoles"));
        facts["version"] = json!(1);
        facts["name"] = at("/networking/hostName");
        facts["method"] = json!(self.method);
        facts["k8s"] = merged(k8s, &at("/fediversity/k8s"));
        facts["firewall"] = merged(firewall, &at("/networking/firewall"));
        facts["systemdServices"] = at("/systemd/services");
        facts["modularServices"] = json!({});
        for name in at("/system/services").as_object().unwrap().keys() {
            facts["systemdServices"][name] = json!({});
            facts["modularServices"][name] = json!([name]);
        }

        fill(
            &mut facts["systemdServices"],
            &json!({ "enable": true, "platform": false }),
        );
        fill(&mut facts["services"], &json!({ "companion": null }));
        fill(&mut facts["firewall"]["interfaces"], &open);
        fill(&mut facts["k8s"]["served"]["ports"], &port);
        let role = json!({
            "service": null, "companion": false, "ports": {}, "metrics": null, "peers": null, "secrets": {},
        });
        let secret = json!({ "field": null, "encoding": null, "variable": null, "template": null, "parameters": {} });
        fill(&mut facts["roles"], &role);
        for role in facts["roles"].as_object_mut().unwrap().values_mut() {
            fill(&mut role["ports"], &port);
            fill(&mut role["secrets"], &secret);
        }
        facts
    }

    /// What the Rust rules find in [`Self::facts`].
    pub fn rust_findings(&self) -> Findings {
        let report = pod_roles::check_description(&self.facts().to_string()).unwrap();
        findings(&serde_json::from_str::<Value>(&report).unwrap()["findings"])
    }
}

fn fill(entries: &mut Value, defaults: &Value) {
    for entry in entries.as_object_mut().unwrap().values_mut() {
        *entry = merged(defaults.clone(), entry);
    }
}
