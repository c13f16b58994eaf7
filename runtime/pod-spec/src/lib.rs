//! The document that describes one pod. Nix writes it into the pod's image, the image builder
//! validates it, and `pod-init` reads it. It refuses unknown and missing fields.

pub mod data;
mod files;
pub mod handover;
mod links;
mod mounts;
pub mod names;
pub mod native;
mod openbao;
pub mod report;
pub mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

pub use files::{Content, Files, SecretFile, SecretKey, StableIds, Volume, Written};
pub use links::{Endpoint, Entrance, Exit, Exits, Links, Login, Wait, Wire};
pub use mounts::{Helper, Medium, Mount, Mounts, syslog_socket, takes_turns, temporary};
pub use native::NativePod;
pub use openbao::{Encoding, OpenBaoAgent, Secret, SecretValue};

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Document {
    /// `main`, or the name of a role.
    pub pod: String,
    /// The modular service that the role runs, if it runs one.
    #[serde(deserialize_with = "nullable")]
    pub service: Option<String>,
    /// The pod is not ready until something listens at each of these.
    pub ports: Vec<Port>,
    /// The names of `systemd.services` whose state neither keeps the pod unready nor restarts it.
    pub exempt: BTreeSet<String>,
    /// The agents that fetch secrets from OpenBao, by the name of their container or unit.
    pub agents: BTreeMap<String, OpenBaoAgent>,
    pub links: Links,
    pub kind: Kind,
}

/// How the pod runs its programs.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Systemd(SystemdPod),
    Native(NativePod),
}

/// A pod that boots NixOS.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SystemdPod {
    /// Activates the system, and then runs systemd with its own arguments.
    pub init: PathBuf,
    pub systemctl: PathBuf,
    pub journalctl: PathBuf,
    /// The names of `systemd.services` that are the pod's own.
    pub units: BTreeSet<String>,
    pub files: Files,
    pub ids: StableIds,
    /// The directory that holds `passwd` and `group`.
    pub password_files: PathBuf,
    /// The full names of the units of tools that decrypt secrets at boot.
    pub secret_installers: Vec<String>,
    pub written: Vec<Written>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Port {
    pub port: u16,
    pub protocol: Protocol,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    Tcp,
    Udp,
}

impl Document {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    /// Where an image holds the document of a pod.
    pub fn path(pod: &str) -> PathBuf {
        format!("{}/{pod}.json", names::DOCUMENTS).into()
    }
}

impl Port {
    pub fn tcp(port: u16) -> Self {
        let protocol = Protocol::Tcp;
        Self { port, protocol }
    }
}

impl Protocol {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tcp => "TCP",
            Self::Udp => "UDP",
        }
    }
}

/// Reads a field that may be `null` but not missing. Left alone, serde takes one for the other.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(deserializer)
}
