//! Proposes a list for each unit that has none.

mod bonds;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::bonds::Bonds;
pub use self::write::{create, diff, save};
use crate::analysis::{Member, Resource, Server, Split, machine_need, once_only};
use crate::node::units::{Relation, Units};
use crate::node::{List, Node, Placement, Placements, is_platform_unit, template_of};

/// A search for the unit that a wrong name means reads every unit, so only this many get one.
const MISSPELLINGS: usize = 200;

pub struct Proposal<'a> {
    pub list: List<'a>,
    pub reason: String,
}

/// By unit.
pub type Proposals<'a> = BTreeMap<&'a str, Proposal<'a>>;

struct Classifier<'a, 'u> {
    node: &'a Node,
    split: &'u Split<'u>,
    members: BTreeMap<&'u str, &'u Member<'u>>,
    bonds: Bonds<'a>,
}

/// `units` is empty for a node that was not evaluated. Then only the names tell.
pub fn propose<'a>(node: &'a Node, units: &Units) -> Proposals<'a> {
    let placements = Placements::new(node);
    let split = Split::new(node, units);
    let mut classifier = Classifier {
        node,
        split: &split,
        members: split.members.iter().map(|it| (it.name, it)).collect(),
        bonds: Bonds::new(node, &placements, unclassified(node, &placements), &split),
    };
    classifier.correct_misspellings(&placements);
    classifier.keep_on_machine();
    classifier.fill_roles();
    classifier.share_preparations(&placements);
    for unit in classifier.bonds.open() {
        let reason = classifier.why_main(unit);
        let reason = reason.unwrap_or_else(|| "nothing shows that it may run twice".into());
        classifier.bonds.place_last(unit, reason);
    }
    classifier.bonds.proposals
}

/// The enabled units without a class. An instance follows its template, so it needs none.
fn unclassified<'a>(node: &'a Node, placements: &Placements) -> BTreeSet<&'a str> {
    let lacks_class = |unit: &str| {
        node.systemd_services.get(unit).is_some_and(|it| it.enable)
            && placements.of(unit) == Placement::Unclassified
    };
    let units = node.systemd_services.keys().map(String::as_str);
    units
        .filter(|unit| lacks_class(unit) && !template_of(unit).is_some_and(lacks_class))
        .collect()
}

impl<'a, 'u> Classifier<'a, 'u> {
    /// A listed name that is no unit, and nearly that of an open one, shows what the operator meant.
    fn correct_misspellings(&mut self, placements: &Placements<'a>) {
        let exists = |name| self.node.systemd_services.contains_key(name) || is_platform_unit(name);
        let wrong = placements.lists.iter().filter(|(name, _)| !exists(**name));
        for (name, lists) in wrong.take(MISSPELLINGS) {
            let bare = name.strip_suffix(".service").unwrap_or(name);
            let open = self.bonds.open().into_iter();
            let nearest = open
                .map(|unit| (strsim::osa_distance(bare, unit), unit))
                .min();
            if let (Some((distance, unit)), Some(&list)) = (nearest, lists.first())
                && distance <= (bare.len() / 4).min(3)
            {
                let reason = format!("`{name}` in this list seems to mean it; remove that name");
                self.bonds.assign(unit, list, reason);
            }
        }
    }

    /// A unit that needs hardware, the host's kernel or its network runs in no pod.
    fn keep_on_machine(&mut self) {
        for unit in self.bonds.open() {
            let member = self.members.get(unit);
            if let Some(reason) = member.and_then(|member| machine_need(self.node, member)) {
                self.bonds.assign(unit, List::Machine, reason);
            }
        }
    }

    /// A role gets the daemons that bear its name. If that leaves it empty, it gets any such unit.
    fn fill_roles(&mut self) {
        let mut named = BTreeMap::<_, Vec<_>>::new();
        for unit in self.bonds.open() {
            if let Some(role) = role_in_name(self.node, unit) {
                named.entry(role).or_default().push(unit);
            }
        }
        for (role, units) in named {
            let (daemons, others): (Vec<_>, Vec<_>) = units
                .into_iter()
                .partition(|unit| self.is_plain_daemon(unit) && !self.bonds.is_bound(unit));
            let is_empty = self.node.units.get(role).is_none_or(Vec::is_empty);
            let fallback = (others
                .into_iter()
                .filter(|_| is_empty && daemons.is_empty()))
            .min_by_key(|unit| (!self.is_plain_daemon(unit), unit.len()));
            for unit in daemons.into_iter().chain(fallback) {
                let reason = format!("it bears the name of the role `{role}`");
                self.bonds.assign(unit, List::Role(role), reason);
            }
        }
    }

    fn is_plain_daemon(&self, unit: &str) -> bool {
        self.members.get(unit).is_none_or(|member| {
            !member.unit.is_oneshot()
                && !Server::of(member.unit).is_some_and(|server| server.stores_data())
                && once_only(self.split.units, member).is_none()
        })
    }

    /// A step that only writes local files, for a unit of a role, must run in that role's pods too.
    fn share_preparations(&mut self, placements: &Placements) {
        for user in &self.split.members {
            let listed = matches!(
                placements.of(user.name),
                Placement::Listed(List::Role(_) | List::Shared)
            );
            let proposed = self.bonds.proposals.get(user.name);
            if !listed && !proposed.is_some_and(|it| matches!(it.list, List::Role(_))) {
                continue;
            }
            for step in self.needs(user, &Relation::PULLS) {
                if let Some(path) = prepared_path(step, user).filter(|_| self.stands_alone(step)) {
                    let reason = format!(
                        "it prepares {path} for `{}`; see that it writes the same in every pod",
                        user.name
                    );
                    self.bonds.assign(step.name, List::Shared, reason);
                }
            }
        }
    }

    /// The node's own services that `member` names under one of `keys`.
    fn needs(&self, member: &Member, keys: &[Relation]) -> Vec<&'u Member<'u>> {
        let units = self.split.units.dependencies_of(member.unit, keys);
        let members = units.iter().filter_map(|unit| self.split.member(unit));
        members
            .filter(|other| other.placement != Placement::Platform)
            .collect()
    }

    /// Whether a unit runs once at boot and needs no other, so that each pod can run it.
    fn stands_alone(&self, step: &Member) -> bool {
        let units = self.split.units;
        step.unit.is_oneshot()
            && once_only(units, step).is_none()
            && units.triggers_of(step.unit).next().is_none()
            && !self.bonds.is_bound(step.name)
            && self
                .needs(step, &[&Relation::PULLS[..], &[Relation::After]].concat())
                .is_empty()
    }

    fn why_main(&self, unit: &str) -> Option<String> {
        let member = self.members.get(unit)?;
        let footprint = &member.footprint;
        let state = footprint.state().pop_first();
        let port = footprint
            .provides
            .iter()
            .find(|it| matches!(it, Resource::Port(_)));
        (once_only(self.split.units, member).map(|chore| format!("{chore}, so it must run once")))
            .or(state.map(|path| format!("it uses {path}, which lasts in the main pod alone")))
            .or(port.map(|port| format!("it serves {port}")))
    }
}

/// The role of the node's image with the longest name that stands, as whole words, in `unit`.
fn role_in_name<'a>(node: &'a Node, unit: &str) -> Option<&'a str> {
    let name = unit.replace(['_', '.', '@'], "-").to_lowercase();
    let words: Vec<_> = name.split('-').collect();
    let phrases = (1..=words.len()).flat_map(|length| words.windows(length));
    let roles = phrases.filter_map(|words| node.roles.get_key_value(&words.join("-")));
    let mut roles = roles.filter(|(_, role)| role.service.is_none());
    roles.next_back().map(|(name, _)| name.as_str())
}

/// A path that `step` provides and `user` uses.
fn prepared_path<'a>(step: &Member, user: &'a Member) -> Option<&'a str> {
    let paths = user
        .footprint
        .uses
        .iter()
        .filter_map(|used| match &used.resource {
            Resource::Path(path) => Some(path.as_str()),
            Resource::Port(_) => None,
        });
    paths.into_iter().find(|path| {
        let holds =
            |it: &Resource| matches!(it, Resource::Path(made) if Path::new(path).starts_with(made));
        step.footprint.provides.iter().any(holds)
    })
}

/// Adds the proposed names to the lists of `node`.
pub fn apply(node: &mut Node, proposals: &Proposals) {
    for (&unit, proposal) in proposals {
        let list = match proposal.list {
            List::Role(role) => node.units.entry(role.into()).or_default(),
            List::Main => &mut node.main_units,
            List::Shared => &mut node.shared_units,
            List::Machine => &mut node.machine_units,
        };
        list.push(unit.into());
    }
}
