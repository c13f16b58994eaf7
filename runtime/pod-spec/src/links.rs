//! What joins a pod to the other pods of its node: bridges, and waits for their units.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::handover::UnitDirectories;
use crate::names::ORDER_PORT;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Links {
    /// The name of the Service by which the other pods reach [`Self::ports`].
    pub service: String,
    /// The bridges that begin in this pod.
    pub entrances: Vec<Entrance>,
    /// The bridges that end in it, by the user as whom they connect.
    pub exits: Vec<Exits>,
    pub waits: Vec<Wait>,
    /// Whether a unit of another pod waits for one of this pod.
    pub is_awaited: bool,
    /// The units that run in this pod and in no other. Each waits for its copy in an earlier pod.
    pub units: UnitDirectories,
}

/// Where a server listens, in its own pod and at each entrance.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Endpoint {
    Socket(PathBuf),
    /// A port of the loopback address.
    Port(u16),
}

/// The end of a bridge in a pod of its clients.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entrance {
    /// The Kubernetes Secret that holds the key of the bridge.
    pub secret: String,
    pub endpoint: Endpoint,
    /// The Service of the server's pod.
    pub host: String,
    /// The port of the exit for each client, by its uid. TCP does not identify the client's user,
    /// so all clients of a TCP port share one exit.
    pub ports: BTreeMap<String, u16>,
}

/// The ends of bridges in the server's pod. They connect as the client's user, so that the server
/// and the permissions of its socket see what they would on one machine.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exits {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    pub bridges: Vec<Exit>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exit {
    pub secret: String,
    pub endpoint: Endpoint,
    /// Where it takes connections from the entrances.
    pub port: u16,
}

/// A unit of this pod starts only when a unit of another pod is up.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// The name in `systemd.services`, as `awaited` is.
    pub unit: String,
    pub awaited: String,
    /// The pod of `awaited`, and its Service.
    pub pod: String,
    pub host: String,
}

impl Links {
    /// The ports at which this pod listens for the others.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        let exits = self.exits.iter().flat_map(|it| &it.bridges);
        let order = self.is_awaited.then_some(ORDER_PORT);
        order.into_iter().chain(exits.map(|exit| exit.port))
    }

    /// The Secrets of the bridges at which this pod has an end.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let exits = self.exits.iter().flat_map(|it| &it.bridges);
        let of_entrances = self.entrances.iter().map(|it| it.secret.as_str());
        of_entrances.chain(exits.map(|it| it.secret.as_str()))
    }

    pub fn has_bridges(&self) -> bool {
        self.secrets().next().is_some()
    }
}
