//! The units as `nix/describe-units.nix` gives them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Name, Unit, UnitOrigin, Units};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    /// By full name. The services of the platform are left out, unless a list names them.
    units: BTreeMap<String, EvaluatedUnit>,
    /// The names of the packages that may ship units which evaluation cannot see.
    pub packages: Vec<String>,
    /// The units whose main file the node expects from systemd or from a generator.
    pub upstream: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EvaluatedUnit {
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
}

impl Evaluated {
    pub fn units(&self) -> Units {
        let mut units = Units::default();
        for (name, definition) in &self.units {
            let mut unit = Unit::new(name, UnitOrigin::Node);
            unit.apply(&definition.text);
            let template = Name::new(name).template();
            let template = template.and_then(|template| self.units.get(&template));
            if let Some(template) = template.filter(|_| !unit.has_command()) {
                unit = Unit::new(name, UnitOrigin::Node);
                unit.apply(&template.text);
                unit.apply(&definition.text);
                unit.scripts.clone_from(&template.scripts);
            }
            unit.masked = definition.masked;
            unit.scripts.extend_from_slice(&definition.scripts);
            unit.configuration.clone_from(&definition.configuration);
            unit.shares_configuration = definition.shares_configuration;
            units.by_name.insert(name.clone(), unit);
            let aliases = definition.aliases.iter();
            (units.aliases).extend(aliases.map(|alias| (alias.clone(), name.clone())));
        }
        for (name, definition) in &self.units {
            for (key, owners) in [
                ("Wants", &definition.wanted_by),
                ("Requires", &definition.required_by),
                ("Upholds", &definition.upheld_by),
            ] {
                for owner in owners {
                    let owner = units.aliases.get(owner).unwrap_or(owner);
                    (units.by_name.entry(owner.clone()))
                        .or_insert_with(|| Unit::new(owner, UnitOrigin::Missing))
                        .depend(key, name);
                }
            }
        }
        units
    }
}
