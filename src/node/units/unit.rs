//! One unit of a node: its settings, and what else evaluation knows of it.

use std::collections::BTreeSet;
use std::ops::Deref;

use serde::Deserialize;
use systemd_unit::{Host, Name, ServiceType, Unit};

use super::NamedFile;

/// Where the unit's main file comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum UnitOrigin {
    Node,
    Package,
    Systemd,
    /// Only drop-ins or links name the unit.
    #[default]
    Missing,
}

/// An option of NixOS that may hold the address at which a unit listens.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddressOption {
    pub option: Vec<String>,
    pub value: serde_json::Value,
}

#[derive(Clone, Debug)]
pub struct NodeUnit {
    pub unit: Unit,
    pub origin: UnitOrigin,
    pub masked: bool,
    /// The text of the shell scripts that NixOS makes of `script`, `preStart` and their like.
    pub scripts: Vec<String>,
    /// What evaluation knows of the program's configuration file: keys and values.
    pub configuration: Vec<(String, String)>,
    /// The configuration is the whole application's, so its listeners are another unit's.
    pub shares_configuration: bool,
    pub address_options: Vec<AddressOption>,
    /// The scripts and configuration files of the store that it names.
    pub files: Vec<NamedFile>,
    /// The names of those files that another unit reads too, and whose listeners are that unit's.
    pub borrowed_files: BTreeSet<String>,
    /// The names of the packages in its `path`.
    pub packages_on_path: Vec<String>,
}

impl Deref for NodeUnit {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        &self.unit
    }
}

impl NodeUnit {
    pub fn new(name: &str, origin: UnitOrigin) -> Self {
        Self {
            unit: Unit::new(name),
            origin,
            masked: false,
            scripts: Vec::new(),
            configuration: Vec::new(),
            shares_configuration: false,
            address_options: Vec::new(),
            files: Vec::new(),
            borrowed_files: BTreeSet::new(),
            packages_on_path: Vec::new(),
        }
    }

    /// Reads the main file or a drop-in. No rule depends on the host's name.
    pub fn apply(&mut self, text: &str) {
        self.unit.apply(text, Host { name: "localhost" });
    }

    /// `service`, `socket` and so on.
    pub fn kind(&self) -> &str {
        Name::new(&self.name).kind
    }

    /// The name in `systemd.services`, if this is a service.
    pub fn service_name(&self) -> Option<&str> {
        self.name.strip_suffix(".service")
    }

    pub fn is_oneshot(&self) -> bool {
        self.service()
            .is_some_and(|it| it.kind == ServiceType::Oneshot)
    }

    /// The unit that this socket, timer or path starts. One with no file starts none.
    pub fn triggers(&self) -> Option<String> {
        self.unit
            .triggers()
            .filter(|_| self.origin != UnitOrigin::Missing)
    }
}
