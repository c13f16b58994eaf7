//! The units of a node, each with its pods and its footprint.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::providers::ProviderIndex;
use super::storage::PathKind;
use super::{Footprint, Resource};
use crate::finding::{Finding, Site};
use crate::node::units::{Name, NodeUnit, Units};
use crate::node::{Facts, List, MAIN, Node, Placement, Placements, Port};

pub struct Member<'a> {
    /// The name in `systemd.services`.
    pub name: &'a str,
    pub unit: &'a NodeUnit,
    pub placement: Placement<'a>,
    /// `main` and roles.
    pub pods: Rc<BTreeSet<&'a str>>,
    pub footprint: Footprint,
    pub facts: &'a Facts,
    /// Whether it does some work and ends: it is a oneshot, or a timer starts it.
    pub is_job: bool,
}

pub struct Split<'a> {
    pub node: &'a Node,
    pub units: &'a Units,
    /// Every service, but a template whose instances are known. They are sorted by their units.
    pub members: Vec<Member<'a>>,
    /// For each port of a Service or of metrics, the pods that have it.
    pub served: BTreeMap<Port, BTreeSet<&'a str>>,
    pub(super) providers: ProviderIndex<'a>,
    /// What the daemons of each application use, and the directories above.
    pub(super) used_by_application: BTreeSet<(&'a str, Resource)>,
    pub(super) path_kinds: OnceCell<BTreeMap<String, PathKind>>,
}

impl<'a> Split<'a> {
    pub fn new(node: &'a Node, units: &'a Units) -> Self {
        let mut members = members(node, units);
        super::facts::add_to_footprints(node, &mut members);
        let mut used_by_application = BTreeSet::new();
        for member in members.iter().filter(|member| !member.unit.is_oneshot()) {
            let uses = member.footprint.uses.iter();
            for resource in uses.flat_map(|used| used.resource.and_wider()) {
                used_by_application.insert((member.application(), resource));
            }
        }
        Self {
            node,
            units,
            served: served_ports(node),
            providers: ProviderIndex::new(&members),
            used_by_application,
            path_kinds: OnceCell::new(),
            members,
        }
    }

    /// The member that is `unit`, or that `unit` starts and shares its gate with.
    pub fn member(&self, unit: &NodeUnit) -> Option<&Member<'a>> {
        let started = unit.triggers().and_then(|name| self.units.get(&name));
        let name = &started.unwrap_or(unit).name;
        let found = self.members.binary_search_by_key(&name, |it| &it.unit.name);
        Some(&self.members[found.ok()?])
    }

    /// The members that run in pods by the operator's decision. The others are NixOS's, stay on the
    /// machine, or still lack a list.
    pub fn placed(&self) -> impl Iterator<Item = &Member<'a>> + Clone {
        let is_split = self.node.is_split();
        let is_placed = move |member: &&Member| match member.placement {
            Placement::Listed(_) | Placement::Service(_) => !member.pods.is_empty(),
            Placement::Unclassified => !is_split,
            Placement::Platform | Placement::External => false,
        };
        self.members.iter().filter(is_placed)
    }

    /// The units that listen at a port of `localhost`, or seem to, wherever they run.
    pub fn servers_at(&self, port: u16) -> impl Iterator<Item = &Member<'a>> {
        let providers = self.providers.likely(&Resource::Port(port)).into_iter();
        providers
            .flat_map(|(_, it)| &it.members)
            .map(|&at| &self.members[at])
    }

    /// Whether a unit of some pod provides `resource`, or a directory that holds it.
    pub fn is_provided(&self, resource: &Resource) -> bool {
        let providers = self.providers.stated(resource);
        providers.is_some_and(|(_, providers)| !providers.pods.is_empty())
    }
}

fn members<'a>(node: &'a Node, units: &'a Units) -> Vec<Member<'a>> {
    let placements = Placements::new(node);
    let roles = node.roles.iter().filter(|(_, role)| role.service.is_none());
    let everywhere: Rc<BTreeSet<_>> =
        Rc::new(roles.map(|(name, _)| name.as_str()).chain([MAIN]).collect());
    let templates: BTreeSet<_> = units
        .iter()
        .filter_map(|unit| Name::new(&unit.name).template())
        .collect();
    let member = |unit: &'a NodeUnit| {
        let name = unit
            .service_name()
            .filter(|_| !templates.contains(&unit.name))?;
        let aliases = units
            .aliases_of(unit)
            .filter_map(|alias| alias.strip_suffix(".service"));
        let mut placed = [name]
            .into_iter()
            .chain(aliases)
            .map(|name| placements.of(name));
        let placement = placed.find(|it| *it != Placement::Unclassified);
        let placement = placement.unwrap_or(Placement::Unclassified);
        let pods = match placement.pod() {
            Some(pod) => Rc::new(BTreeSet::from([pod])),
            None if matches!(
                placement,
                Placement::Listed(List::Machine) | Placement::External
            ) =>
            {
                Rc::default()
            }
            None => Rc::clone(&everywhere),
        };
        Some(Member {
            name,
            unit,
            placement,
            pods,
            footprint: Footprint::of(units, unit),
            facts: node.facts_of(name),
            is_job: unit.is_oneshot() || units.triggers_of(unit).any(|it| it.kind() == "timer"),
        })
    };
    units.iter().filter_map(member).collect()
}

fn served_ports(node: &Node) -> BTreeMap<Port, BTreeSet<&str>> {
    let mut served = BTreeMap::<_, BTreeSet<_>>::new();
    for port in node.k8s.served.ports.values() {
        served
            .entry(port.plain())
            .or_default()
            .insert(port.pod.as_str());
    }
    for (name, pod) in &node.pods {
        for port in pod.links.ports() {
            served.entry(Port::tcp(port)).or_default().insert(name);
        }
    }
    for (name, role) in &node.roles {
        let metrics = role.metrics.iter().map(|metrics| Port::tcp(metrics.port));
        for port in role.ports.values().copied().chain(metrics) {
            served.entry(port).or_default().insert(name.as_str());
        }
    }
    served
}

impl<'a> Member<'a> {
    pub fn is_shared(&self) -> bool {
        self.placement == Placement::Listed(List::Shared)
    }

    /// The first word of its name, which the units of one application share.
    pub fn application(&self) -> &'a str {
        self.name.split('-').next().unwrap_or(self.name)
    }

    /// Among units that do the same, a finding names the least: a daemon with a short name.
    pub fn rank(&self) -> (bool, usize) {
        (self.unit.is_oneshot(), self.name.len())
    }

    /// "in the main pod", "in the role `web`" or "in every pod".
    pub fn in_pods(&self) -> String {
        match self.pods.first() {
            None => "in no pod".into(),
            Some(pod) if self.pods.len() == 1 => in_pod(pod),
            _ => "in every pod of the node's image".into(),
        }
    }

    /// Points at the list that names this unit, or else at its definition.
    pub fn label(&self, finding: Finding, text: impl Into<String>) -> Finding {
        let site = match self.placement {
            Placement::Listed(list) => list.site(self.name),
            _ => Site::Unit(self.name.to_owned()),
        };
        finding.label(site, text)
    }
}

pub fn in_pod(pod: &str) -> String {
    match pod {
        MAIN => "in the main pod".into(),
        role => format!("in the role `{role}`"),
    }
}
