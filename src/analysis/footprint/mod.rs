//! The local files and the ports that a unit provides and uses, as far as its definition tells.

mod mentions;
mod paths;
mod ports;
mod servers;

use std::collections::BTreeSet;
use std::fmt;

pub use mentions::{UnitPart, command_lines};

pub use servers::Server;

use crate::node::units::{Unit, Units};
use paths::is_below;

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Resource {
    Path(String),
    /// A port at the loopback address.
    Port(u16),
}

impl Resource {
    /// Whether `other` is this resource, or lies in this directory.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path(directory), Self::Path(path)) => is_below(path, directory),
            _ => self == other,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(path),
            Self::Port(port) => write!(f, "localhost:{port}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Use {
    pub resource: Resource,
    pub source: UnitPart,
}

/// A connection to an address that is not the loopback address.
#[derive(Clone, Debug)]
pub struct Remote {
    pub host: String,
    pub port: Option<u16>,
    /// The words of the key and the scheme, which tell the kind of server.
    hints: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// A path stands for everything below it too.
    pub provides: BTreeSet<Resource>,
    pub uses: Vec<Use>,
    pub remotes: Vec<Remote>,
    /// Numbers in the command line that may be ports at which the unit listens.
    pub bare_numbers: BTreeSet<u16>,
    /// Whether it is told to listen at an address that other pods can reach.
    pub is_open: bool,
}

impl Footprint {
    /// What the unit's sockets listen at, and what its path units watch, counts as its own.
    pub fn of(units: &Units, unit: &Unit) -> Self {
        let triggers: Vec<_> = units.triggers_of(unit).collect();
        let mentions = mentions::of(unit, &triggers);
        let mut footprint = Self::default();
        paths::add(&mut footprint, unit, &mentions);
        ports::add(&mut footprint, unit, &mentions);
        footprint
    }

    /// The directories directly below `/var/lib` that the unit fills or reads.
    pub fn state(&self) -> BTreeSet<String> {
        let used = self.uses.iter().map(|used| &used.resource);
        let directory = |resource: &Resource| match resource {
            Resource::Path(path) => path
                .strip_prefix("/var/lib/")?
                .split('/')
                .next()
                .map(str::to_owned),
            Resource::Port(_) => None,
        };
        let names = self.provides.iter().chain(used).filter_map(directory);
        names.map(|name| format!("/var/lib/{name}")).collect()
    }

    /// Whether the unit creates this directory, or something in it.
    pub fn fills(&self, directory: &str) -> bool {
        let is_inside = |provided: &Resource| matches!(provided, Resource::Path(path) if is_below(path, directory));
        self.provides.iter().any(is_inside)
    }

    /// Whether the unit names another host as its server of this kind.
    pub fn reaches_remotely(&self, server: &Server) -> bool {
        let is_meant = |remote: &Remote| {
            remote.port == Some(server.port) || remote.hints.iter().any(|word| server.may_be(word))
        };
        self.remotes.iter().any(is_meant)
    }
}
