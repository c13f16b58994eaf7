//! The servers that applications share, whose ports seldom stand in their units.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::node::units::NodeUnit;

/// An entry of `nix/families/servers.json`.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Server {
    /// The name of its unit. A final `-` stands for any ending.
    units: Vec<&'static str>,
    /// The schemes and the words of keys with which clients name it.
    words: Vec<&'static str>,
    pub port: u16,
    holds: Holds,
    /// Where its module has it listen. `{port}` stands for the port that it serves.
    socket: Option<&'static str>,
    /// How many parts of its version name a format of its files.
    major_parts: usize,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Holds {
    /// The records of an application.
    Records,
    /// Other data that its clients read back, such as a cache or an index.
    Data,
    /// Only what it passes on.
    Queue,
}

static SERVERS: LazyLock<Vec<Server>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../nix/families/servers.json"))
        .expect("servers.json has these fields")
});

impl Server {
    /// The server that this unit is.
    pub fn of(unit: &NodeUnit) -> Option<&'static Self> {
        let name = unit.service_name().filter(|_| !unit.is_oneshot())?;
        let keeps_state = !unit.list("StateDirectory").is_empty();
        Self::of_name(name).filter(|server| keeps_state || server.units.contains(&name))
    }

    /// The server whose unit may have this name.
    pub fn of_name(name: &str) -> Option<&'static Self> {
        let is_named =
            |known: &&str| name == *known || known.ends_with('-') && name.starts_with(known);
        SERVERS.iter().find(|it| it.units.iter().any(is_named))
    }

    /// Where its module has it listen, if no unit or setting says so. `port` is the one it serves.
    pub fn socket(&self, port: u16) -> Option<String> {
        Some(self.socket?.replace("{port}", &port.to_string()))
    }

    /// Whether a package of this name may be the server's program.
    pub fn may_be_package(&self, package: &str) -> bool {
        let first = package.split('-').next().unwrap_or(package);
        self.words.contains(&first)
    }

    /// The part of a version that names a format of its files.
    pub fn major<'v>(&self, version: &'v str) -> Vec<&'v str> {
        version.split('.').take(self.major_parts).collect()
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        SERVERS.iter()
    }

    /// The servers that hold an application's records, where others hold caches and queues.
    pub fn databases() -> impl Iterator<Item = &'static Self> {
        SERVERS.iter().filter(|server| server.is_database())
    }

    pub fn is_database(&self) -> bool {
        self.holds == Holds::Records
    }

    /// Whether a unit that is ordered after it surely connects to it.
    pub fn stores_data(&self) -> bool {
        self.holds != Holds::Queue
    }

    pub fn named(word: &str) -> Option<&'static Self> {
        SERVERS.iter().find(|server| server.words.contains(&word))
    }

    pub fn at(port: u16) -> Option<&'static Self> {
        SERVERS.iter().find(|server| server.port == port)
    }

    /// Whether a client could mean this server with `word`.
    pub fn may_be(&self, word: &str) -> bool {
        self.words.contains(&word)
            || (self.is_database() && ["db", "database", "databases"].contains(&word))
    }
}
