//! The units of a node, each with its pods and its footprint.

use std::collections::BTreeSet;

use super::Footprint;
use crate::finding::{Finding, Site};
use crate::node::units::{Name, Unit, Units};
use crate::node::{List, MAIN, Node, Placement, Placements};

pub struct Member<'a> {
    /// The name in `systemd.services`.
    pub name: &'a str,
    pub unit: &'a Unit,
    pub placement: Placement<'a>,
    /// `main` and roles.
    pub pods: BTreeSet<&'a str>,
    pub footprint: Footprint,
}

pub struct Split<'a> {
    pub node: &'a Node,
    pub units: &'a Units,
    /// Every service, but a template whose instances are known.
    pub members: Vec<Member<'a>>,
}

impl<'a> Split<'a> {
    pub fn new(node: &'a Node, units: &'a Units) -> Self {
        let placements = Placements::new(node);
        let roles = node.roles.iter().filter(|(_, role)| role.service.is_none());
        let everywhere: BTreeSet<_> = roles.map(|(name, _)| name.as_str()).chain([MAIN]).collect();
        let templates: BTreeSet<_> = (units.iter())
            .filter_map(|unit| Name::new(&unit.name).template())
            .collect();
        let member = |unit: &'a Unit| {
            let name = unit
                .service_name()
                .filter(|_| !templates.contains(&unit.name))?;
            let aliases =
                (units.aliases_of(unit)).filter_map(|alias| alias.strip_suffix(".service"));
            let mut places = [name]
                .into_iter()
                .chain(aliases)
                .map(|name| placements.of(name));
            let placement = places.find(|place| *place != Placement::Unclassified);
            let placement = placement.unwrap_or(Placement::Unclassified);
            let pods = match placement {
                Placement::Listed(List::Machine) => Some(BTreeSet::new()),
                _ => placement.pod().map(|pod| BTreeSet::from([pod])),
            };
            Some(Member {
                name,
                unit,
                placement,
                pods: pods.unwrap_or_else(|| everywhere.clone()),
                footprint: Footprint::of(units, unit),
            })
        };
        let members = units.iter().filter_map(member).collect();
        Self {
            node,
            units,
            members,
        }
    }

    /// The member that is `unit`, or that `unit` starts and shares its gate with.
    pub fn member(&self, unit: &Unit) -> Option<&Member<'a>> {
        let started = unit.triggers().and_then(|name| self.units.get(&name));
        let name = &started.unwrap_or(unit).name;
        self.members.iter().find(|member| member.unit.name == *name)
    }

    /// The members whose place is the operator's decision. Others are NixOS's, or still lack a list.
    pub fn placed(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| match member.placement {
            Placement::Listed(List::Machine) => false,
            Placement::Listed(_) | Placement::Service(_) => true,
            Placement::Unclassified => !self.node.is_split(),
            Placement::Platform => false,
        })
    }
}

impl Member<'_> {
    pub fn is_shared(&self) -> bool {
        self.placement == Placement::Listed(List::Shared)
    }

    /// Whether it runs without systemd, so that only its command line applies.
    pub fn is_service_role(&self) -> bool {
        matches!(self.placement, Placement::Service(_))
    }

    /// "in the main pod", "in the role `web`" or "in every pod".
    pub fn place(&self) -> String {
        match self.pods.first() {
            Some(pod) if self.pods.len() == 1 => in_pod(pod),
            None => "in no pod".into(),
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
