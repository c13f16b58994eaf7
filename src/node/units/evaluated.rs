//! The units as `nix/model/definitions.nix` gives them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{AddressOption, Name, NamedFile, NodeUnit, Relation, UnitOrigin, Units};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evaluated {
    /// By full name. The services of the platform are left out, unless a list names them.
    pub units: BTreeMap<String, EvaluatedUnit>,
    /// The names of the packages that may ship units which evaluation cannot see.
    pub packages: Vec<String>,
    /// The units whose main file the node expects from systemd or from a generator.
    pub upstream: Vec<String>,
    /// Whether some file that a unit names could not be read.
    #[serde(skip)]
    pub lacks_files: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EvaluatedUnit {
    masked: bool,
    /// The lines of the unit file that some rule reads.
    text: String,
    aliases: Vec<String>,
    wanted_by: Vec<String>,
    required_by: Vec<String>,
    upheld_by: Vec<String>,
    scripts: Vec<String>,
    configuration: Vec<(String, String)>,
    shares_configuration: bool,
    address_options: Vec<AddressOption>,
    packages_on_path: Vec<String>,
    /// The derivations that its settings and scripts name.
    pub derivations: Vec<String>,
    /// The files that `src/read/named_files.rs` finds among them.
    #[serde(skip)]
    pub files: Vec<NamedFile>,
}

impl Evaluated {
    pub fn units(&self) -> Units {
        let mut by_name = BTreeMap::new();
        let mut aliases = BTreeMap::new();
        for (name, definition) in &self.units {
            by_name.insert(name.clone(), self.unit(name, definition));
            aliases.extend(
                definition
                    .aliases
                    .iter()
                    .map(|alias| (alias.clone(), name.clone())),
            );
        }
        mark_borrowed_files(&mut by_name);
        for (name, definition) in &self.units {
            for (relation, owners) in [
                (Relation::Wants, &definition.wanted_by),
                (Relation::Requires, &definition.required_by),
                (Relation::Upholds, &definition.upheld_by),
            ] {
                for owner in owners {
                    let owner = aliases.get(owner).unwrap_or(owner);
                    by_name
                        .entry(owner.clone())
                        .or_insert_with(|| NodeUnit::new(owner, UnitOrigin::Missing))
                        .unit
                        .relate(relation, name);
                }
            }
        }
        Units::new(by_name, aliases)
    }

    fn unit(&self, name: &str, definition: &EvaluatedUnit) -> NodeUnit {
        let made_of = |parts: &[&EvaluatedUnit]| {
            let mut unit = NodeUnit::new(name, UnitOrigin::Node);
            for part in parts {
                unit.apply(&part.text);
                unit.scripts.extend_from_slice(&part.scripts);
                unit.files.extend_from_slice(&part.files);
                unit.packages_on_path
                    .extend_from_slice(&part.packages_on_path);
            }
            unit.masked = definition.masked;
            unit.configuration.clone_from(&definition.configuration);
            unit.shares_configuration = definition.shares_configuration;
            unit.address_options.clone_from(&definition.address_options);
            unit
        };
        let alone = made_of(&[definition]);
        match Name::new(name)
            .template()
            .and_then(|it| self.units.get(&it))
        {
            Some(template) if !alone.has_command() => made_of(&[template, definition]),
            _ => alone,
        }
    }
}

/// Of the units that read one file, the daemon with the shortest name is taken for its server.
fn mark_borrowed_files(units: &mut BTreeMap<String, NodeUnit>) {
    let mut units: Vec<_> = units.values_mut().collect();
    units.sort_by_cached_key(|unit| (unit.is_oneshot(), unit.name.len()));
    let mut seen = BTreeSet::new();
    for unit in units {
        let borrowed = unit
            .files
            .iter()
            .filter(|file| !seen.insert(file.text.clone()));
        unit.borrowed_files = borrowed.map(|file| file.name.clone()).collect();
    }
}
