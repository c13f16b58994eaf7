//! The part of `networking.firewall` that decides whether a connection reaches a pod.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Port, Protocol};

/// The interface through which a pod receives every connection.
const POD_INTERFACE: &str = "eth0";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Firewall {
    pub enable: bool,
    #[serde(flatten)]
    pub everywhere: OpenPorts,
    pub interfaces: BTreeMap<String, OpenPorts>,
    pub trusted_interfaces: Vec<String>,
}

impl Default for Firewall {
    fn default() -> Self {
        Self {
            enable: true,
            everywhere: OpenPorts::default(),
            interfaces: BTreeMap::new(),
            trusted_interfaces: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct OpenPorts {
    #[serde(rename = "allowedTCPPorts")]
    pub tcp: Vec<u16>,
    #[serde(rename = "allowedUDPPorts")]
    pub udp: Vec<u16>,
    #[serde(rename = "allowedTCPPortRanges")]
    pub tcp_ranges: Vec<PortRange>,
    #[serde(rename = "allowedUDPPortRanges")]
    pub udp_ranges: Vec<PortRange>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct PortRange {
    pub from: u16,
    pub to: u16,
}

impl Firewall {
    pub fn opens(&self, port: Port) -> bool {
        !self.enable
            || self.everywhere.contain(port)
            || self.trusted_interfaces.iter().any(|name| is_pods(name))
            || self
                .interfaces
                .iter()
                .any(|(name, open)| is_pods(name) && open.contain(port))
    }
}

impl OpenPorts {
    pub fn contain(&self, Port { port, protocol }: Port) -> bool {
        let (ports, ranges) = match protocol {
            Protocol::Tcp => (&self.tcp, &self.tcp_ranges),
            Protocol::Udp => (&self.udp, &self.udp_ranges),
        };
        ports.contains(&port) || ranges.iter().any(|r| (r.from..=r.to).contains(&port))
    }
}

/// iptables ends an interface pattern with `+`, and nftables with `*`.
fn is_pods(interface: &str) -> bool {
    match interface.strip_suffix(['+', '*']) {
        Some(prefix) => POD_INTERFACE.starts_with(prefix),
        None => interface == POD_INTERFACE,
    }
}
