//! One unit, with its drop-ins applied.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Name, NamedFile};
use systemd_unit::syntax::{Assignment, assignments, words};

const COMMANDS: [&str; 7] = [
    "ExecCondition",
    "ExecStartPre",
    "ExecStart",
    "ExecStartPost",
    "ExecReload",
    "ExecStop",
    "ExecStopPost",
];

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
pub struct AddressOption {
    pub option: Vec<String>,
    pub value: serde_json::Value,
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub name: String,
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
    /// The section `[Unit]`.
    common: BTreeMap<String, Vec<String>>,
    /// The section of the unit's kind, such as `[Service]`.
    own: BTreeMap<String, Vec<String>>,
}

impl Unit {
    pub fn new(name: &str, origin: UnitOrigin) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            ..Self::default()
        }
    }

    /// What evaluation knows around this unit, with the settings of its built files.
    pub(super) fn with_settings_of(self, built: &Self) -> Self {
        Self {
            origin: built.origin,
            masked: built.masked,
            common: built.common.clone(),
            own: built.own.clone(),
            ..self
        }
    }

    /// Reads the main file or a drop-in. An empty value resets a list, but never a dependency.
    pub fn apply(&mut self, text: &str) {
        for Assignment {
            section,
            key,
            value,
        } in assignments(text)
        {
            let resets = ["Condition", "Assert", "Listen"];
            let family = resets.into_iter().find(|family| key.starts_with(family));
            let (settings, can_reset) = match section.as_str() {
                "Unit" => (&mut self.common, family.is_some()),
                own if own.eq_ignore_ascii_case(self.kind()) => (&mut self.own, true),
                _ => continue,
            };
            if !value.is_empty() {
                settings.entry(key).or_default().push(value);
            } else if can_reset {
                settings.retain(|old, _| family.map_or(*old != key, |all| !old.starts_with(all)));
            }
        }
    }

    /// Adds a dependency that a link in a directory such as `.wants` states.
    pub fn depend(&mut self, key: &str, on: &str) {
        self.common
            .entry(key.to_owned())
            .or_default()
            .push(on.to_owned());
    }

    /// `service`, `socket` and so on.
    pub fn kind(&self) -> &str {
        Name::new(&self.name).kind
    }

    /// The name in `systemd.services`, if this is a service.
    pub fn service_name(&self) -> Option<&str> {
        self.name.strip_suffix(".service")
    }

    fn expanded(&self, values: Option<&Vec<String>>) -> Vec<String> {
        let name = Name::new(&self.name);
        let values = values.into_iter().flatten();
        values.map(|value| name.expand(value)).collect()
    }

    /// The values of a key of `[Unit]`.
    pub fn common(&self, key: &str) -> Vec<String> {
        self.expanded(self.common.get(key))
    }

    /// The values of a key of the unit's own section.
    pub fn values(&self, key: &str) -> Vec<String> {
        self.expanded(self.own.get(key))
    }

    /// The value of a key that holds one.
    pub fn value(&self, key: &str) -> Option<String> {
        self.values(key).pop()
    }

    /// The words of each value of a key.
    fn lines(&self, key: &str) -> impl Iterator<Item = Vec<String>> {
        let expand = |word: &String| Name::new(&self.name).expand(word);
        let values = self.own.get(key).into_iter().flatten();
        values.map(move |value| words(value).iter().map(expand).collect())
    }

    /// The elements of a key that holds a list, such as `StateDirectory`.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.lines(key).flatten().collect()
    }

    /// The full names under `Requires`, `After` and their like.
    pub fn dependencies(&self, keys: &[&str]) -> Vec<String> {
        let own = Name::new(&self.name);
        let instantiate = |name: &str| match Name::new(name) {
            template if template.instance == Some("") => {
                template.with_instance(own.instance.unwrap_or(own.prefix))
            }
            _ => name.to_owned(),
        };
        let mut values: Vec<_> = keys.iter().flat_map(|key| self.common(key)).collect();
        if keys.contains(&"Wants") || keys.contains(&"After") {
            values.extend(self.values("Sockets"));
        }
        let names = values.iter().flat_map(|value| value.split_whitespace());
        names
            .filter(|name| Name::new(name).is_valid())
            .map(instantiate)
            .collect()
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        let split = |word: &str| {
            let (name, value) = word.split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        };
        let words = self.list("Environment");
        words.iter().filter_map(|word| split(word)).collect()
    }

    /// Each command line as its words, without prefixes such as `-` and `+`.
    pub fn commands(&self) -> Vec<Vec<String>> {
        let mut commands: Vec<_> = COMMANDS.iter().flat_map(|key| self.lines(key)).collect();
        for program in commands.iter_mut().filter_map(|words| words.first_mut()) {
            *program = program
                .trim_start_matches(['-', '+', '!', '@', ':', '|'])
                .to_owned();
        }
        commands
    }

    /// Whether systemd accepts this as a service of its own.
    pub fn has_command(&self) -> bool {
        self.own.contains_key("ExecStart")
            || self.own.contains_key("ExecStop")
            || self.common.contains_key("SuccessAction")
    }

    pub fn is_oneshot(&self) -> bool {
        self.value("Type").is_some_and(|kind| kind == "oneshot")
    }

    /// Whether a key that holds a truth value is set and true.
    pub fn is_on(&self, key: &str) -> bool {
        let is_true =
            |value: String| ["1", "yes", "y", "true", "t", "on"].contains(&&*value.to_lowercase());
        self.value(key).is_some_and(is_true)
    }

    /// The unit that this socket, timer or path starts.
    pub fn triggers(&self) -> Option<String> {
        let name = Name::new(&self.name);
        let named = match name.kind {
            _ if self.origin == UnitOrigin::Missing => return None,
            "socket" if self.is_on("Accept") => Some(format!("{}@.service", name.prefix)),
            "socket" => self.value("Service"),
            "timer" | "path" => self.values("Unit").into_iter().next(),
            _ => return None,
        };
        Some(named.unwrap_or_else(|| format!("{}.service", name.stem)))
    }
}
