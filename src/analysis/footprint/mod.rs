//! The local files and the ports that a unit provides and uses, as far as its definition tells.

mod access;
mod binds;
mod mentions;
mod paths;
mod ports;
mod servers;

use std::collections::BTreeSet;
use std::fmt;

pub use access::PathUse;
pub use mentions::UnitPart;
pub use paths::{ancestors, created_by, is_below, normal_path};
pub use ports::Listener;
pub use servers::Server;

use crate::node::units::{NodeUnit, Units};
use mentions::Mention;

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Resource {
    Path(String),
    /// A port at the loopback address.
    Port(u16),
}

impl Resource {
    /// This resource and each directory that holds it, the narrowest first.
    pub fn and_wider(&self) -> Vec<Self> {
        match self {
            Self::Path(path) => ancestors(path)
                .map(|it| Self::Path(it.to_owned()))
                .collect(),
            Self::Port(_) => vec![self.clone()],
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Path(path) => Some(path),
            Self::Port(_) => None,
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
    pub access: PathUse,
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
    /// The unit's commands and those of its scripts, in the form of [`super::shell::commands`].
    pub commands: Vec<Vec<String>>,

    /// The provided paths that a command makes.
    pub creates: BTreeSet<String>,
    /// Those of them that are no directories.
    pub files: BTreeSet<String>,
    /// The provided paths at which it listens.
    pub sockets: BTreeSet<String>,
    /// The paths that a script looks for before it goes on.
    pub tests: BTreeSet<String>,
    /// The paths below `/dev` that it names.
    pub devices: BTreeSet<String>,
    /// Whether it is told to keep its files in object storage.
    pub uses_object_storage: bool,
    /// Whether it is told to keep its data in memory alone.
    pub is_volatile: bool,
    /// Whether it is told to keep its records in an SQLite file.
    pub uses_sqlite: bool,

    pub listeners: Vec<Listener>,
    pub remotes: Vec<Remote>,
    /// Numbers in the command line or the settings that may be ports at which the unit listens.
    pub bare_numbers: BTreeSet<u16>,
}

impl Footprint {
    /// What the unit's sockets listen at, and what its path units watch, counts as its own.
    pub fn of(units: &Units, unit: &NodeUnit) -> Self {
        let triggers: Vec<_> = units.triggers_of(unit).collect();
        let mut lines = mentions::command_lines(unit);
        let mut mentions = mentions::of(unit, &triggers, &lines);
        let binds = binds::of(unit);
        let is_inside = |it: &&mut Mention| !matches!(it.source, UnitPart::Setting(key) if binds::is_outside(key));
        let values = mentions
            .iter_mut()
            .filter(is_inside)
            .map(|it| &mut it.value);
        for word in values.chain(lines.iter_mut().flat_map(|it| &mut it.1)) {
            binds::resolve(&binds, word);
        }
        let mut footprint = Self {
            commands: lines.into_iter().map(|(_, words)| words).collect(),
            uses_object_storage: chooses_object_storage(&mentions),
            is_volatile: mentions
                .iter()
                .any(|it| it.key == ["persistence"] && it.value == "none"),
            uses_sqlite: mentions.iter().any(chooses_sqlite),
            ..Self::default()
        };
        paths::add(&mut footprint, unit, &mentions);
        ports::add(&mut footprint, unit, &mentions);
        footprint
    }

    /// Each path that it uses, with how it does.
    pub fn used_paths(&self) -> impl Iterator<Item = (&str, &Use)> {
        self.uses
            .iter()
            .filter_map(|used| Some((used.resource.path()?, used)))
    }

    /// The directories directly below `/var/lib` that the unit fills or reads.
    pub fn state(&self) -> BTreeSet<String> {
        let used = self.uses.iter().map(|used| &used.resource);
        let paths = self.provides.iter().chain(used).filter_map(Resource::path);
        let names = paths.filter_map(|path| path.strip_prefix("/var/lib/")?.split('/').next());
        names.map(|name| format!("/var/lib/{name}")).collect()
    }

    /// Whether the unit creates this directory, or something in it.
    pub fn fills(&self, directory: &str) -> bool {
        let mut paths = self.provides.iter().filter_map(Resource::path);
        paths.any(|path| is_below(path, directory))
    }

    /// Whether the unit names another host as its server of this kind.
    pub fn reaches_remotely(&self, server: &Server) -> bool {
        let is_meant = |remote: &Remote| {
            remote.port == Some(server.port) || remote.hints.iter().any(|word| server.may_be(word))
        };
        self.remotes.iter().any(is_meant)
    }
}

/// As in `S3_ENABLED=true`, `files.type = "s3"` and `STORAGE=storages.backends.s3.S3Storage`.
fn chooses_object_storage(mentions: &[Mention]) -> bool {
    mentions.iter().any(|mention| {
        let value = mention.value.to_lowercase();
        let is_switch = mention.has_word(&["s3"]) && mention.ends_in(&["enabled", "enable"]);
        let is_choice = mention.ends_in(&["storage", "backend", "type", "provider", "driver"]);
        let mut words = value.split(|c: char| !c.is_ascii_alphanumeric());
        (is_switch && ["true", "1", "yes"].contains(&value.as_str()))
            || (is_choice && !value.starts_with('/') && words.any(|word| word.starts_with("s3")))
    })
}

/// As in `DB_TYPE=sqlite3` and `url = "sqlite:///var/lib/a/db"`. A path alone proves nothing, since
/// many settings name the file that SQLite would use.
fn chooses_sqlite(mention: &Mention) -> bool {
    let value = mention.value.to_lowercase();
    let is_choice = ["sqlite", "sqlite3"].contains(&value.rsplit('.').next().unwrap_or(&value));
    !mention.key.is_empty()
        && !value.starts_with('/')
        && (is_choice || value.starts_with("sqlite:"))
}
