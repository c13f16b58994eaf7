//! Keeps the proposals within the bonds between units: `BindsTo=`, `Requisite=`, and that of an
//! instance to its template. A unit can only run in pods that also run what it is bound to.

use std::collections::{BTreeMap, BTreeSet};

use super::{Proposal, Proposals};
use crate::analysis::{BINDINGS, Split};
use crate::node::{List, Node, Placement, Placements, template_of};

pub struct Bonds<'a> {
    /// A unit, and one that it is bound to.
    pairs: Vec<(&'a str, &'a str)>,
    listed: BTreeMap<&'a str, List<'a>>,
    open: BTreeSet<&'a str>,
    pub proposals: Proposals<'a>,
}

impl<'a> Bonds<'a> {
    pub fn new(
        node: &'a Node,
        placements: &Placements<'a>,
        open: BTreeSet<&'a str>,
        split: &Split,
    ) -> Self {
        let listed: BTreeMap<_, _> = placements
            .lists
            .keys()
            .filter_map(|&unit| match placements.of(unit) {
                Placement::Listed(list) => Some((unit, list)),
                _ => None,
            })
            .collect();
        // The name that a list has, or will have, for a unit.
        let named = |name: &str| {
            let entry = listed.get_key_value(name).map(|(name, _)| name);
            entry.or(open.get(name)).copied()
        };
        let entry = |name: &str| named(name).or_else(|| named(template_of(name)?));

        let mut pairs = Vec::new();
        for from in &split.members {
            let units = split.units.dependencies_of(from.unit, &BINDINGS);
            let targets = units
                .iter()
                .filter_map(|unit| entry(split.member(unit)?.name));
            pairs.extend(targets.filter_map(|to| Some((entry(from.name)?, to))));
        }
        for unit in node.systemd_services.keys() {
            pairs.extend(named(unit).zip(template_of(unit).and_then(named)));
        }
        pairs.retain(|(from, to)| from != to);
        let mut bonds = Self {
            pairs,
            listed,
            open,
            proposals: Proposals::new(),
        };
        bonds.settle();
        bonds
    }

    /// The units that still lack a list.
    pub fn open(&self) -> Vec<&'a str> {
        self.open.iter().copied().collect()
    }

    pub fn is_bound(&self, unit: &str) -> bool {
        self.pairs
            .iter()
            .any(|&(from, to)| from == unit || to == unit)
    }

    /// Proposes `list` if `unit` is still open, and takes along the units that this leaves no choice.
    pub fn assign(&mut self, unit: &str, list: List<'a>, reason: String) {
        self.propose(unit, list, reason);
        self.settle();
    }

    /// Proposes the main pod for a unit that nothing else has placed. Every unit that is still
    /// open goes there, so no bond can break.
    pub fn place_last(&mut self, unit: &str, reason: String) {
        self.propose(unit, List::Main, reason);
    }

    fn propose(&mut self, unit: &str, list: List<'a>, reason: String) {
        if let Some(unit) = self.open.take(unit) {
            self.proposals.insert(unit, Proposal { list, reason });
        }
    }

    fn list_of(&self, unit: &str) -> Option<List<'a>> {
        let proposed = self.proposals.get(unit).map(|proposal| proposal.list);
        proposed.or(self.listed.get(unit).copied())
    }

    fn settle(&mut self) {
        while let Some((unit, list, reason)) = self.follower().or_else(|| self.anchor()) {
            self.propose(unit, list, reason);
        }
    }

    /// An open unit that is bound to a unit of one pod.
    fn follower(&self) -> Option<(&'a str, List<'a>, String)> {
        let mut pairs = self.pairs.iter().filter(|pair| self.open.contains(pair.0));
        pairs.find_map(|&(unit, to)| {
            let list = self.list_of(to).filter(|&list| list != List::Shared)?;
            Some((unit, list, format!("it is bound to `{to}` in this list")))
        })
    }

    /// An open unit that placed units are bound to. It must run wherever they do.
    fn anchor(&self) -> Option<(&'a str, List<'a>, String)> {
        let is_needed =
            |pair: &&(_, _)| self.list_of(pair.0).is_some() && self.open.contains(pair.1);
        let &(first, unit) = self.pairs.iter().find(is_needed)?;
        let list = self.list_of(first)?;
        let (mut pending, mut seen) = (vec![unit], BTreeSet::from([unit]));
        while let Some(next) = pending.pop() {
            for &(from, _) in self.pairs.iter().filter(|pair| pair.1 == next) {
                match self.list_of(from) {
                    Some(other) if other != list => {
                        let reason =
                            format!("`{first}` and `{from}`, of different pods, are bound to it");
                        return Some((unit, List::Shared, reason));
                    }
                    None if seen.insert(from) => pending.push(from),
                    _ => {}
                }
            }
        }
        Some((unit, list, format!("`{first}` in this list is bound to it")))
    }
}
