//! What the pods serve, and to whom: the options of `modules/options/network.nix`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Port, Protocol};

/// The ports of the main pod, and who may reach them and the ports of the roles.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Served {
    pub ports: BTreeMap<String, ServedPort>,
    pub sources: Sources,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ServedPort {
    pub port: u16,
    #[serde(default)]
    pub protocol: Protocol,
    /// These replace the node's sources.
    pub sources: Option<Sources>,
}

#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    pub cidrs: Vec<String>,
    pub namespaces: Vec<String>,
}

impl Served {
    /// The ports of the main pod, by name.
    pub fn main_ports(&self) -> BTreeMap<String, Port> {
        let plain = |&ServedPort { port, protocol, .. }| Port { port, protocol };
        let ports = self.ports.iter();
        ports.map(|(name, it)| (name.clone(), plain(it))).collect()
    }

    /// Who may reach the main pod's port of this name.
    pub fn sources_of(&self, port: &str) -> &Sources {
        let own = self.ports.get(port).and_then(|port| port.sources.as_ref());
        own.unwrap_or(&self.sources)
    }
}
