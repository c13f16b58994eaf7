//! What the pods serve, and to whom: the options of `modules/options/network.nix`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MAIN, Port, Protocol, Settings};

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

    /// Who may reach the port of this name, in `main` or in a role.
    pub fn sources_of(&self, pod: &str, port: &str) -> &Sources {
        let port = self.ports.get(port).filter(|_| pod == MAIN);
        let own = port.and_then(|port| port.sources.as_ref());
        own.unwrap_or(&self.sources)
    }
}

impl Sources {
    const EVERYWHERE: [&str; 2] = ["0.0.0.0/0", "::/0"];

    pub fn is_anyone(&self) -> bool {
        self.cidrs
            .iter()
            .any(|cidr| Self::EVERYWHERE.contains(&cidr.as_str()))
    }
}

/// One entry of `fediversity.k8s.bridges`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Bridge {
    pub unit: String,
    pub socket: Option<String>,
    pub port: Option<u16>,
    pub pods: Vec<String>,
}

impl Bridge {
    /// Whether both end at the same socket or port of the same unit.
    pub fn leads_like(&self, other: &Self) -> bool {
        (&self.unit, &self.socket, self.port) == (&other.unit, &other.socket, other.port)
    }
}

/// One entry of `fediversity.k8s.ingress`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Ingress {
    pub host: String,
    pub path: String,
    pub pod: String,
    pub port: String,
    pub class_name: Option<String>,
    pub tls_secret: Option<String>,
    pub gateway: Option<String>,
    pub annotations: BTreeMap<String, String>,
    pub sources: Option<Sources>,
}

impl Ingress {
    /// The namespace of its Gateway, if it names one, and the Gateway's name.
    pub fn gateway(&self) -> Option<(Option<&str>, &str)> {
        let gateway = self.gateway.as_deref()?;
        let parts = gateway.split_once('/');
        Some(parts.map_or((None, gateway), |(namespace, name)| (Some(namespace), name)))
    }

    /// From where its proxy may connect.
    pub fn admitted(&self, k8s: &Settings) -> Sources {
        if let Some(sources) = &self.sources {
            return sources.clone();
        }
        let mut sources = k8s.served.sources_of(&self.pod, &self.port).clone();
        if sources == Sources::default() {
            // A proxy can run in any namespace, or in the network of a host.
            sources.cidrs.push(Sources::EVERYWHERE[0].into());
        } else if let Some((namespace, _)) = self.gateway() {
            sources
                .namespaces
                .push(namespace.unwrap_or(&k8s.namespace).into());
        }
        sources
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct PodMonitor {
    pub enable: bool,
    pub labels: BTreeMap<String, String>,
    pub namespaces: Vec<String>,
}

impl Default for PodMonitor {
    fn default() -> Self {
        Self {
            enable: false,
            labels: BTreeMap::new(),
            namespaces: vec!["monitoring".into()],
        }
    }
}
