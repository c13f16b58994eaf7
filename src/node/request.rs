//! The roles as the operator wrote them, before any rule has looked at them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One entry of `fediversity.podRoles.roles`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct RoleRequest {
    pub replicas: u32,
    pub service: Option<String>,
    pub companion: bool,
    pub ports: BTreeMap<String, Port>,
    pub metrics: Option<Metrics>,
    pub peers: Option<Peers>,
    pub secrets: BTreeMap<String, SecretRequest>,
}

impl Default for RoleRequest {
    fn default() -> Self {
        Self {
            replicas: 1,
            service: None,
            companion: false,
            ports: BTreeMap::new(),
            metrics: None,
            peers: None,
            secrets: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Port {
    pub port: u16,
    #[serde(default)]
    pub protocol: Protocol,
}

impl Port {
    pub fn tcp(port: u16) -> Self {
        let protocol = Protocol::Tcp;
        Self { port, protocol }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
}

impl Protocol {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tcp => "TCP",
            Self::Udp => "UDP",
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Metrics {
    pub port: u16,
    #[serde(default = "default_metrics_path")]
    pub path: String,
}

fn default_metrics_path() -> String {
    "/metrics".into()
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Peers {
    pub port: PortRef,
}

/// A port of the role, by number or by its name in `ports`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum PortRef {
    Number(u16),
    Name(String),
}

/// One entry of `roles.<role>.secrets`. It can hold combinations that the rules refuse.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct SecretRequest {
    pub path: String,
    pub field: Option<String>,
    pub encoding: Option<Encoding>,
    pub variable: Option<String>,
    pub template: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub restart: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Base64,
}

/// One entry of `fediversity.podRoles.services`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ServiceImage {
    pub companion: Option<String>,
    pub environment: BTreeMap<String, String>,
}

/// One entry of `fediversity.podRoles.acknowledged`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Acknowledgement {
    pub code: String,
    pub unit: String,
    pub about: Option<String>,
    pub reason: String,
}
