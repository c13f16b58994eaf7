//! What the pods serve, and to whom: the options of `modules/options/network.nix`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{MAIN, Node, Port, Protocol, Settings};

/// The ports of the Service `<node>`, and who may reach them and the ports of the roles.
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
    #[serde(default = "main_pod")]
    pub pod: String,
    /// These replace the node's sources.
    pub sources: Option<Sources>,
    #[serde(default, rename = "type")]
    pub kind: ServiceType,
}

fn main_pod() -> String {
    MAIN.into()
}

impl ServedPort {
    pub fn plain(&self) -> Port {
        let Self { port, protocol, .. } = *self;
        Port { port, protocol }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    LoadBalancer,
    NodePort,
}

impl ServiceType {
    /// What follows the node's name in that of the Service which leads into the cluster.
    pub fn suffix(self) -> Option<&'static str> {
        match self {
            Self::ClusterIP => None,
            Self::LoadBalancer => Some("load-balancer"),
            Self::NodePort => Some("node-port"),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    pub cidrs: Vec<String>,
    pub namespaces: Vec<String>,
    /// Each is `NAME` or `NAMESPACE/NAME`.
    pub nodes: Vec<String>,
}

impl Node {
    /// The ports of `main` or of a role, by name: its served ports, and the role's own.
    pub fn ports_of(&self, pod: &str) -> BTreeMap<String, Port> {
        let served = self.k8s.served.ports.iter().filter(|(_, it)| it.pod == pod);
        let own = self.roles.get(pod).map(|it| it.ports.clone());
        let served = served.map(|(name, it)| (name.clone(), it.plain()));
        served.chain(own.unwrap_or_default()).collect()
    }
}

impl Served {
    /// The ports of the Service `<node>`, by name.
    pub fn plain_ports(&self) -> BTreeMap<String, Port> {
        let ports = self.ports.iter();
        ports.map(|(name, it)| (name.clone(), it.plain())).collect()
    }

    /// Who may reach the port of this name, in `main` or in a role.
    pub fn sources_of(&self, pod: &str, port: &str) -> &Sources {
        static ANYONE: LazyLock<Sources> = LazyLock::new(|| Sources {
            cidrs: vec![Sources::EVERYWHERE[0].into()],
            ..Sources::default()
        });
        let Some(port) = self.ports.get(port).filter(|it| it.pod == pod) else {
            return &self.sources;
        };
        let is_public = port.kind != ServiceType::ClusterIP && self.sources == Sources::default();
        let usual = if is_public { &ANYONE } else { &self.sources };
        port.sources.as_ref().unwrap_or(usual)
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
    pub issuer: Option<String>,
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

    /// The Service `<node>` leads to whichever pod has the port.
    pub fn answering_pod<'a>(&'a self, k8s: &'a Settings) -> &'a str {
        let served = k8s.served.ports.get(&self.port);
        served
            .filter(|_| self.pod == MAIN)
            .map_or(&self.pod, |it| &it.pod)
    }

    /// The pod's port at which it ends, if the pod has that.
    pub fn port_in(&self, node: &Node) -> Option<Port> {
        node.ports_of(self.answering_pod(&node.k8s))
            .remove(&self.port)
    }

    /// Whether it takes the requests for this host name.
    pub fn covers(&self, name: &str) -> bool {
        let domain = name.split_once('.').map(|(_, domain)| domain);
        self.host.eq_ignore_ascii_case(name)
            || self
                .host
                .strip_prefix("*.")
                .is_some_and(|it| domain == Some(it))
    }

    /// From where its proxy may connect.
    pub fn admitted(&self, k8s: &Settings) -> Sources {
        if let Some(sources) = &self.sources {
            return sources.clone();
        }
        let mut sources = k8s
            .served
            .sources_of(self.answering_pod(k8s), &self.port)
            .clone();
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

/// `fediversity.k8s.egress`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Egress {
    pub api_servers: Vec<String>,
}
