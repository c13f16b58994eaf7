//! What the definition of a unit cannot tell: `fediversity.podRoles.facts`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Metrics, Node, Port, template_of};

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
    pub clients: Vec<String>,
    pub serves_web: bool,
    pub runs_applications: bool,
    pub session_directory: Option<String>,
    pub host_keys: Vec<String>,
    pub for_machine: Option<String>,
    pub sites: Vec<VirtualHost>,
    pub container: Option<ForeignContainer>,
    pub metrics: Option<Metrics>,
}

/// One site of a web server.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct VirtualHost {
    pub names: Vec<String>,
    /// Whether it has TLS on the machine.
    pub has_tls: bool,
    /// Whether an Ingress can stand before it: it is at the usual ports of every address, and asks
    /// for no certificate of its clients.
    pub is_routable: bool,
    /// Whether it leaves TLS to the Ingress that leads to it.
    pub is_handed_over: bool,
    /// Whether a request to its port 80 gets a redirect at best.
    pub needs_https: bool,
    /// The largest request bodies that its parts take, as nginx writes them. `0` is no limit.
    pub upload_limits: Vec<String>,
}

/// A container of an image that is not ours. A unit stands for it in the lists.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ForeignContainer {
    pub name: String,
    pub image: String,
    pub command: Vec<String>,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// Whether its unit reads more variables from files, and passes them on through a Secret.
    pub has_variable_files: bool,
    pub working_directory: Option<String>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    /// The capabilities that it does without.
    pub dropped: Vec<String>,
    pub is_read_only: bool,
    pub may_gain_privileges: bool,
    /// Whether its registry asks for a password.
    pub needs_login: bool,
    pub ports: Vec<PublishedPort>,
    /// The names by which it, and the containers beside it, know `localhost`.
    pub aliases: Vec<String>,
    /// Containers that have one of these in common reach each other by name. `None` if it shares the
    /// network or the sockets of the machine.
    pub networks: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PublishedPort {
    pub inner: Port,
    pub outer: u16,
    /// The engine opens such a port to all, whatever the machine's firewall says.
    pub is_public: bool,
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
