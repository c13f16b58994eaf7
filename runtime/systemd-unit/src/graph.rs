//! What units say of each other.
//!
//! A target has no process, so each question passes through targets to the units behind them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Body, Name, Relation, Unit};

/// The targets that every boot reaches. To depend on one says nothing about a particular unit.
pub const BOOT_TARGETS: [&str; 12] = [
    "default.target",
    "multi-user.target",
    "basic.target",
    "sysinit.target",
    "local-fs.target",
    "remote-fs.target",
    "sockets.target",
    "timers.target",
    "paths.target",
    "network-pre.target",
    "network.target",
    "network-online.target",
];

const TARGET_ORDER: [(&str, &str); 9] = [
    ("sysinit.target", "local-fs.target"),
    ("basic.target", "sysinit.target"),
    ("basic.target", "sockets.target"),
    ("basic.target", "paths.target"),
    ("multi-user.target", "basic.target"),
    ("default.target", "multi-user.target"),
    ("multi-user.target", "network.target"),
    ("network.target", "network-pre.target"),
    ("network-online.target", "network.target"),
];

const NEEDS: [Relation; 3] = [Relation::Requires, Relation::BindsTo, Relation::Requisite];

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// `(a, After, b)` says that `a` has `After=b`.
    edges: BTreeSet<(String, Relation, String)>,
    aliases: BTreeMap<String, String>,
    boot: BTreeSet<String>,
    /// For each unit, those that it starts after. It has no targets and no circles.
    order: BTreeMap<String, BTreeSet<String>>,
    /// The pairs of units whose order would have closed a circle.
    pub circles: Vec<(String, String)>,
}

impl Graph {
    /// Only what the units say themselves. `aliases` has the real name for each other name.
    pub fn new<'a>(
        units: impl IntoIterator<Item = &'a Unit>,
        aliases: BTreeMap<String, String>,
    ) -> Self {
        let mut graph = Self {
            aliases,
            ..Self::default()
        };
        for unit in units {
            for (relation, other) in unit.all_relations() {
                graph.add(&unit.name, relation, other);
            }
        }
        graph
    }

    /// Adds the relations that systemd gives by default, and works out what starts at boot and in
    /// which order.
    pub fn booted(self, units: &BTreeMap<String, Unit>) -> Self {
        let mut graph = self;
        for (name, unit) in units {
            graph.add_implied(name, unit);
        }
        for (later, earlier) in TARGET_ORDER {
            graph.add(later, Relation::After, earlier);
        }
        graph.order_targets(units);
        graph.boot = BOOT_TARGETS
            .iter()
            .flat_map(|it| graph.pulled_in(it))
            .collect();
        graph.order_units(units);
        graph
    }

    /// Also for what a link in a directory such as `.wants` states.
    pub fn add(&mut self, from: &str, relation: Relation, to: &str) {
        let (from, to) = (self.resolve(from).into(), self.resolve(to).into());
        self.edges.insert(match relation {
            Relation::Before => (to, Relation::After, from),
            Relation::ReloadPropagatedFrom => (to, Relation::PropagatesReloadTo, from),
            Relation::StopPropagatedFrom => (to, Relation::PropagatesStopTo, from),
            _ => (from, relation, to),
        });
    }

    fn add_implied(&mut self, name: &str, unit: &Unit) {
        if let Some(triggered) = unit.triggers() {
            self.add(name, Relation::Before, &triggered);
        }
        if !unit.default_dependencies {
            return;
        }
        let (relation, target) = match unit.body {
            Body::Service(_) => (Relation::After, "basic.target"),
            Body::Timer(_) => (Relation::Before, "timers.target"),
            Body::Socket(_) => (Relation::Before, "sockets.target"),
            Body::Path(_) => (Relation::Before, "paths.target"),
            Body::Target | Body::Other => return,
        };
        self.add(name, Relation::After, "sysinit.target");
        self.add(name, relation, target);
    }

    /// A target comes after the units that it pulls in, unless they say the opposite.
    fn order_targets(&mut self, units: &BTreeMap<String, Unit>) {
        let has_defaults = |name| units.get(name).is_none_or(|unit| unit.default_dependencies);
        for (target, relation, unit) in &self.edges.clone() {
            if is_target(target)
                && Relation::PULLS.contains(relation)
                && has_defaults(target)
                && has_defaults(unit)
                && !self.related(unit, Relation::After).any(|it| it == target)
            {
                self.add(target, Relation::After, unit);
            }
        }
    }

    fn order_units(&mut self, units: &BTreeMap<String, Unit>) {
        let mut order: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut circles = Vec::new();
        for name in units.keys().filter(|name| !is_target(name)) {
            // A target that nothing starts orders nothing.
            let pulled = self.pulled_in(name);
            let is_started = |it: &str| self.boot.contains(it) || pulled.contains(it);
            let earlier = closure(name, |it| {
                match it == name || is_target(it) && is_started(it) {
                    true => self.related(it, Relation::After).collect(),
                    false => Vec::new(),
                }
            });
            let is_unit = |it: &&String| *it != name && units.contains_key(*it) && !is_target(it);
            for other in earlier.iter().filter(is_unit) {
                let before_other = closure(other, |it| {
                    order
                        .get(it)
                        .into_iter()
                        .flatten()
                        .map(String::as_str)
                        .collect()
                });
                if !before_other.contains(name) {
                    order.entry(name.clone()).or_default().insert(other.clone());
                } else if self.boot.contains(name) && self.boot.contains(other) {
                    circles.push((name.clone(), other.clone()));
                }
            }
        }
        (self.order, self.circles) = (order, circles);
    }

    /// The unit's own name, if this one is an alias.
    pub fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, String::as_str)
    }

    /// Whether the unit starts at boot.
    pub fn starts_at_boot(&self, unit: &str) -> bool {
        self.boot.contains(unit)
    }

    /// The units that start at boot.
    pub fn boot(&self) -> impl Iterator<Item = &str> {
        self.boot.iter().map(String::as_str)
    }

    /// The units that cannot run at the same time as this one.
    pub fn conflicting(&self, unit: &str) -> Vec<&str> {
        let mut others = self.relating(unit, Relation::Conflicts);
        others.extend(self.related(unit, Relation::Conflicts));
        others
    }

    /// The units that `unit` names in this relation.
    pub fn related<'a>(
        &'a self,
        unit: &str,
        relation: Relation,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let first = (unit.to_owned(), relation, String::new());
        let edges = self.edges.range(first.clone()..);
        edges
            .take_while(move |edge| (&edge.0, edge.1) == (&first.0, first.1))
            .map(|edge| edge.2.as_str())
    }

    /// The units that `unit` names in one of these relations. A target stands for those that it
    /// names, unless every boot reaches it.
    pub fn dependencies(&self, unit: &str, relations: &[Relation]) -> BTreeSet<String> {
        let mut found = closure(unit, |it| {
            let is_open = it == unit || is_target(it) && !BOOT_TARGETS.contains(&it);
            let relations = relations.iter().filter(|_| is_open);
            relations.flat_map(|&how| self.related(it, how)).collect()
        });
        found.retain(|it| it != unit && !is_target(it));
        found
    }

    /// The units that name `unit` in this relation.
    pub fn relating<'a>(&'a self, unit: &str, relation: Relation) -> Vec<&'a str> {
        let edges = self.edges.iter();
        let edges = edges.filter(|edge| edge.1 == relation && edge.2 == unit);
        edges.map(|edge| edge.0.as_str()).collect()
    }

    /// The unit, and all that start when it does.
    pub fn pulled_in(&self, unit: &str) -> BTreeSet<String> {
        closure(unit, |it| {
            Relation::PULLS
                .iter()
                .flat_map(|&how| self.related(it, how))
                .collect()
        })
    }

    /// The unit, and all that stop or restart when it does.
    pub fn stopped_with(&self, unit: &str) -> BTreeSet<String> {
        closure(unit, |it| {
            let relations = NEEDS.into_iter().chain([Relation::PartOf]);
            let dependents = relations.flat_map(|how| self.relating(it, how));
            dependents
                .chain(self.related(it, Relation::PropagatesStopTo))
                .collect()
        })
    }

    /// The unit, and all that reload when it does.
    pub fn reloaded_with(&self, unit: &str) -> BTreeSet<String> {
        closure(unit, |it| {
            self.related(it, Relation::PropagatesReloadTo).collect()
        })
    }

    /// The units without which this one does not start.
    pub fn required(&self, unit: &str) -> BTreeSet<String> {
        let mut required = closure(unit, |it| match it == unit || is_target(it) {
            true => NEEDS
                .iter()
                .flat_map(|&how| self.related(it, how))
                .collect(),
            false => Vec::new(),
        });
        required.retain(|it| it != unit && !is_target(it));
        required
    }

    /// The units that must have started before this target is reached.
    pub fn behind(&self, target: &str) -> BTreeSet<String> {
        closure(target, |it| match is_target(it) {
            true => self.related(it, Relation::After).collect(),
            false => Vec::new(),
        })
    }

    /// The units that start before this one, and stop after it.
    pub fn earlier(&self, unit: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.order
            .get(unit)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The units that start after this one, and stop before it.
    pub fn later<'a>(&'a self, unit: &'a str) -> impl Iterator<Item = &'a str> {
        let order = self.order.iter();
        order.filter_map(move |(name, earlier)| earlier.contains(unit).then_some(name.as_str()))
    }
}

fn is_target(name: &str) -> bool {
    Name::new(name).kind == "target"
}

/// `start`, and all that `next` leads to from there.
pub fn closure<'a>(start: &'a str, next: impl Fn(&str) -> Vec<&'a str>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut open = vec![start];
    while let Some(name) = open.pop() {
        if found.insert(name.to_owned()) {
            open.extend(next(name));
        }
    }
    found
}
