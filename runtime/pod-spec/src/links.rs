//! What joins a pod to the other pods of its node: bridges, and waits for their units.

use std::collections::{BTreeMap, BTreeSet};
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
    pub logins: Vec<Login>,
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
    /// The server, by its name in `systemd.services`.
    pub unit: String,
    pub endpoint: Endpoint,
    /// The Service of the server's pod, or a host outside the node.
    pub host: String,
    /// For each client by its uid, or for [`Self::ANYONE`], a port of `host` or the socket of a [`Login`].
    pub routes: BTreeMap<String, Endpoint>,
    pub wire: Wire,
}

/// How an entrance talks to the other side.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    /// To an exit, with the key of the bridge in the Secret of this name.
    Key(String),
    /// To a server outside the node, whose authority is in the Secret of this name.
    Tls(String),
    /// To a server outside the node, with the client's bytes as they are.
    Plain,
    /// To the proxy of the client's [`Login`].
    Login,
}

impl Entrance {
    pub const ANYONE: &str = "any";

    pub fn is_external(&self) -> bool {
        !matches!(self.wire, Wire::Key(_))
    }
}

/// A proxy that logs one user of the pod in at a server outside the node.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Login {
    pub user: String,
    /// The Secret with `username` and `password`.
    pub secret: String,
    pub ca_secret: Option<String>,
    /// Where the proxy has its socket and its configuration.
    pub directory: PathBuf,
    /// It gets the file of its configuration as its argument, and reads that again at SIGHUP.
    pub program: PathBuf,
    /// `@USERNAME@` and `@PASSWORD@` stand for the values of the Secret, as strings of SQL.
    pub configuration: String,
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
    /// The server, by its name in `systemd.services`.
    pub unit: String,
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
        let of_entrances = self.entrances.iter().filter_map(|it| match &it.wire {
            Wire::Key(secret) => Some(secret.as_str()),
            _ => None,
        });
        of_entrances.chain(exits.map(|it| it.secret.as_str()))
    }

    /// The units for which a server outside the node stands in here.
    pub fn externals(&self) -> BTreeSet<&str> {
        let entrances = self.entrances.iter().filter(|it| it.is_external());
        entrances.map(|it| it.unit.as_str()).collect()
    }

    pub fn has_bridges(&self) -> bool {
        self.secrets().next().is_some()
    }
}
