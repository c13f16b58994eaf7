//! NodeUnit files, read as systemd reads them, from an evaluated node or from a unit directory.

mod evaluated;
mod named_file;
mod unit;

use std::collections::{BTreeMap, BTreeSet};

pub use evaluated::Evaluated;
pub use named_file::{NamedFile, read_lines};
pub use systemd_unit::syntax::words;
use systemd_unit::{BOOT_TARGETS, Graph};
pub use systemd_unit::{Name, Relation};
pub use unit::{AddressOption, NodeUnit, UnitOrigin};

/// Units by their full name, such as `nginx.service`.
#[derive(Clone, Debug, Default)]
pub struct Units {
    by_name: BTreeMap<String, NodeUnit>,
    /// The real name for each other name.
    aliases: BTreeMap<String, String>,
    /// The other names for each real name.
    other_names: BTreeMap<String, Vec<String>>,
    /// For each unit, the sockets, timers and paths that start it.
    triggers: BTreeMap<String, Vec<String>>,
    graph: Graph,
}

impl Units {
    pub fn new(by_name: BTreeMap<String, NodeUnit>, aliases: BTreeMap<String, String>) -> Self {
        let mut units = Self {
            by_name,
            aliases,
            ..Self::default()
        };
        for (alias, real) in &units.aliases {
            units
                .other_names
                .entry(real.clone())
                .or_default()
                .push(alias.clone());
        }
        let mut triggers = BTreeMap::<_, Vec<_>>::new();
        for trigger in units.iter() {
            if let Some(started) = trigger.triggers().and_then(|name| units.get(&name)) {
                triggers
                    .entry(started.name.clone())
                    .or_default()
                    .push(trigger.name.clone());
            }
        }
        let graph = Graph::new(units.iter().map(|it| &it.unit), units.aliases.clone());
        Self {
            triggers,
            graph,
            ..units
        }
    }

    /// The unit with this name or alias. The template stands in for an instance that nothing defines.
    pub fn get(&self, name: &str) -> Option<&NodeUnit> {
        let named = |name: &str| {
            let real = self.aliases.get(name).map_or(name, String::as_str);
            self.by_name.get(real)
        };
        named(name).or_else(|| named(&Name::new(name).template()?))
    }

    /// The unit for a name of `systemd.services`.
    pub fn service(&self, name: &str) -> Option<&NodeUnit> {
        self.get(&format!("{name}.service"))
    }

    /// Every unit that is not masked.
    pub fn iter(&self) -> impl Iterator<Item = &NodeUnit> {
        self.by_name.values().filter(|unit| !unit.masked)
    }

    pub fn aliases_of<'a>(&'a self, unit: &'a NodeUnit) -> impl Iterator<Item = &'a str> {
        self.other_names
            .get(&unit.name)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The sockets, timers and paths that start `unit`.
    pub fn triggers_of<'a>(&'a self, unit: &'a NodeUnit) -> impl Iterator<Item = &'a NodeUnit> {
        let names = self.triggers.get(&unit.name).into_iter().flatten();
        names.map(|name| &self.by_name[name])
    }

    /// The units that `unit` names in one of these relations. A target stands for those that it names.
    pub fn dependencies_of(&self, unit: &NodeUnit, relations: &[Relation]) -> Vec<&NodeUnit> {
        let names = self.graph.dependencies(&unit.name, relations);
        let named = names.iter().filter_map(|name| self.get(name));
        let others = named.filter(|it| !it.masked && it.name != unit.name);
        let by_name: BTreeMap<_, _> = others.map(|it| (&it.name, it)).collect();
        by_name.into_values().collect()
    }

    /// The names of the units that the boot or a unit of the node's own can start.
    pub fn started(&self) -> BTreeSet<&str> {
        let is_root = |unit: &&NodeUnit| {
            unit.origin == UnitOrigin::Node || BOOT_TARGETS.contains(&&*unit.name)
        };
        let mut queue: Vec<_> = self.iter().filter(is_root).collect();
        let mut started = BTreeSet::new();
        while let Some(unit) = queue.pop() {
            if !unit.masked && started.insert(unit.name.as_str()) {
                let starts = [
                    &Relation::PULLS[..],
                    &[Relation::OnFailure, Relation::OnSuccess],
                ]
                .concat();
                let triggered = unit.triggers();
                let names = unit.related(&starts).chain(triggered.as_deref());
                queue.extend(names.filter_map(|name| self.get(name)));
            }
        }
        started
    }

    /// Each service by its name in `systemd.services`, and whether it needs a class: it can start,
    /// and is no part of systemd. An instance counts as its template.
    pub fn services(&self) -> BTreeMap<String, bool> {
        let started = self.started();
        let mut services = BTreeMap::new();
        for unit in self.by_name.values() {
            let Some(name) = unit.service_name() else {
                continue;
            };
            let runs = started.contains(unit.name.as_str())
                && matches!(unit.origin, UnitOrigin::Node | UnitOrigin::Package);
            let template = Name::new(&unit.name).template();
            let class = match template.and_then(|template| self.by_name.get(&template)) {
                Some(template) => template.service_name().unwrap_or(name),
                None => name,
            };
            services.entry(name.to_owned()).or_insert(false);
            *services.entry(class.to_owned()).or_insert(false) |= runs;
        }
        let aliases = self
            .aliases
            .keys()
            .filter_map(|alias| alias.strip_suffix(".service"));
        services.extend(aliases.map(|alias| (alias.to_owned(), false)));
        services
    }

    /// Takes from `evaluated` what the built files no longer show.
    pub fn add_sources(&mut self, evaluated: Self) {
        for (name, source) in evaluated.by_name {
            if let Some(unit) = self.by_name.get_mut(&name) {
                *unit = NodeUnit {
                    unit: unit.unit.clone(),
                    origin: unit.origin,
                    masked: unit.masked,
                    ..source
                };
            }
        }
    }
}
