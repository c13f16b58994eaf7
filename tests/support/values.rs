//! The table of `tests/data/rules/values.toml`: valid and invalid values for each setting.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::cases::{Case, base, merged};
use crate::support::common::in_repo;

#[derive(Deserialize)]
pub struct Setting {
    node: Value,
    pub valid: Vec<String>,
    pub invalid: Vec<String>,
}

pub fn table() -> BTreeMap<String, Setting> {
    let text = fs::read_to_string(in_repo("tests/data/rules/values.toml")).unwrap();
    toml::from_str(&text).unwrap()
}

impl Setting {
    /// The options of NixOS that give the setting this value.
    pub fn with(&self, value: &str) -> Value {
        let quoted = json!(value).to_string();
        let options = self.node.to_string();
        serde_json::from_str(&options.replace('$', &quoted[1..quoted.len() - 1])).unwrap()
    }
}

/// The sound node of the table of cases, with these options.
pub fn case(options: impl IntoIterator<Item = Value>) -> Case {
    let open = json!({ "networking": { "firewall": { "enable": false } } });
    let node = options
        .into_iter()
        .fold(merged(base(), &open), |node, more| merged(node, &more));
    Case {
        name: node.to_string(),
        method: "k8s".into(),
        node,
    }
}
