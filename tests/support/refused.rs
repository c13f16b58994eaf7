//! The nodes of `tests/data/source/refused.toml`.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::support::common::in_repo;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Refused {
    node: String,
    pub code: String,
    pub without_nix: String,
}

pub fn table() -> BTreeMap<String, Refused> {
    let text = fs::read_to_string(in_repo("tests/data/source/refused.toml")).unwrap();
    toml::from_str(&text).unwrap()
}

impl Refused {
    pub fn module(&self) -> String {
        with_base(&self.node)
    }
}

/// A module with these definitions, `web` in the main pod, and `worker` in the list of a role.
pub fn with_base(definitions: &str) -> String {
    format!(
        r#"{{ lib, pkgs, ... }}: {{
          imports = [ {{ {definitions} }} ];
          networking.hostName = "shop";
          systemd.services.web.script = "true";
          fediversity.podRoles = {{ roles.worker = {{ }}; units.worker = [ "worker" ]; mainUnits = [ "web" ]; }};
        }}"#
    )
}
