//! Nodes as data: the table in `tests/data/rules`, seeded random ones, and the forms that each
//! implementation of the rules reads.

mod random;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Map, Value, json};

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

fn read(name: &str) -> Map<String, Value> {
    let text = fs::read_to_string(in_repo("tests/data/rules").join(name)).unwrap();
    toml::from_str(&text).unwrap()
}

/// The sound node that each case changes.
pub fn base() -> Value {
    read("base.toml").into()
}

pub fn table() -> Vec<(Case, Findings)> {
    let base = base();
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
        if change != "unset" {
            base.insert(key.clone(), merged(old, change));
        }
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
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(nix).collect();
            format!("[ {} ]", items.join(" "))
        }
        Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{} = {};\n", nix(&json!(key)), nix(value)));
            format!("{{\n{}}}", entries.collect::<String>())
        }
        scalar => scalar.to_string().replace('$', "\\$"),
    }
}

impl Case {
    /// Whether it sets an option that only evaluation reads.
    pub fn needs_evaluation(&self) -> bool {
        let sets = |name| self.node["fediversity"]["k8s"].get(name).is_some();
        ["runtime", "pods", "ingress", "extraObjects"]
            .into_iter()
            .any(sets)
    }

    /// The node as `nix/describe` would give it, but with no definitions of units and no pods.
    pub fn facts(&self) -> Value {
        let at = |pointer: &str| self.node.pointer(pointer).cloned().unwrap_or(json!({}));
        let mut facts = at("/fediversity/podRoles");
        facts["name"] = at("/networking/hostName");
        facts["hosts"] = at("/networking/hosts");
        facts["method"] = json!(self.method);
        facts["k8s"] = at("/fediversity/k8s");
        facts["firewall"] = at("/networking/firewall");
        facts["systemdServices"] = at("/systemd/services");
        for unit in facts["systemdServices"]
            .as_object_mut()
            .unwrap()
            .values_mut()
        {
            unit.as_object_mut()
                .unwrap()
                .retain(|key, _| key == "enable" || key == "platform");
        }
        for name in at("/system/services").as_object().unwrap().keys() {
            facts["systemdServices"][name] = json!({});
            facts["modularServices"][name] = json!([name]);
        }
        fill(
            &mut facts,
            &serde_json::from_str(include_str!("../../data/rules/defaults.json")).unwrap(),
        );
        facts
    }

    fn report(&self) -> Value {
        let report = pod_roles::check_description(&self.facts().to_string());
        serde_json::from_str(&report.unwrap()).unwrap()
    }

    /// What the Rust rules find in [`Self::facts`].
    pub fn rust_findings(&self) -> Findings {
        findings(&self.report()["findings"])
    }

    pub fn is_sound(&self) -> bool {
        self.report()["verdict"] == "pass"
    }
}

/// Among the defaults, `*` stands for each entry, and a name with `?` for a set that may be null.
fn fill(value: &mut Value, defaults: &Value) {
    let (Value::Object(fields), Value::Object(defaults)) = (value, defaults) else {
        return;
    };
    for (name, default) in defaults {
        if name == "*" {
            fields.values_mut().for_each(|entry| fill(entry, default));
            continue;
        }
        let missing = match default {
            _ if name.ends_with('?') => Value::Null,
            Value::Object(_) => json!({}),
            other => other.clone(),
        };
        fill(
            fields.entry(name.trim_end_matches('?')).or_insert(missing),
            default,
        );
    }
}
