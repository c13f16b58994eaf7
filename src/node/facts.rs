//! What the definition of a unit cannot tell: `fediversity.podRoles.facts`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Node, template_of};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Facts {
    pub runs_once: Option<RunsOnce>,
    pub ports: Vec<u16>,
    pub uses: Vec<String>,
    /// Whether `runs_once` comes from `nix/families`, and not from a module of the node.
    pub is_from_family: bool,
    // `modules/options/facts.nix` explains the rest.
    pub own_data: Option<StatedData>,
    pub user: Option<String>,
    pub serves_web: bool,
    pub runs_applications: bool,
    pub session_directory: Option<String>,
    pub host_keys: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(from = "serde_json::Value")]
pub enum RunsOnce {
    Because(String),
    No,
}

/// The option's type admits a reason, and `false`.
impl From<serde_json::Value> for RunsOnce {
    fn from(value: serde_json::Value) -> Self {
        value
            .as_str()
            .map_or(Self::No, |it| Self::Because(it.into()))
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StatedData {
    pub directories: Vec<String>,
    pub is_server: bool,
}

impl Facts {
    pub fn why_once(&self) -> Option<&str> {
        match &self.runs_once {
            Some(RunsOnce::Because(reason)) => Some(reason),
            _ => None,
        }
    }

    /// Whether the operator says that several copies are fine. A family knows only the module, so
    /// its word yields to what this node's unit shows, such as a PHP-FPM pool that uses SQLite.
    pub fn overrules_evidence(&self) -> bool {
        self.runs_once == Some(RunsOnce::No) && !self.is_from_family
    }
}

impl Node {
    /// An instance with no facts of its own has those of its template.
    pub fn facts_of(&self, unit: &str) -> &Facts {
        static NONE: LazyLock<Facts> = LazyLock::new(Facts::default);
        let of_template = || self.facts.get(template_of(unit)?);
        self.facts.get(unit).or_else(of_template).unwrap_or(&NONE)
    }
}
