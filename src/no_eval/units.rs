//! The errors that evaluation may find in the definition of a unit whose text alone was read.

use nix_source::Gap;

use super::{SERVICES, doubt};
use crate::finding::{Code, Finding, Site};
use crate::node::{List, Method, Node, Placement, Placements};
use crate::read::source::{TextNode, UnitDoubts};
use crate::rules::classes::unclassified;
use crate::rules::definitions::phantom;

pub fn check(text: &TextNode) -> Vec<Finding> {
    let (node, placements) = (&text.node, Placements::new(&text.node));
    let needs_lists = node.is_split() && node.method == Method::K8s;
    // Such a node is undecided already, and a line for each unit would only repeat that.
    if needs_lists && text.gaps.covering(&SERVICES).is_some() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (name, doubts) in &text.units {
        if node.systemd_services[name].enable {
            for (code, claim, gap) in possible_errors(node, &placements, name, doubts) {
                let finding = Finding::error(code, name, format!("the unit `{name}` {claim}"));
                findings.push(doubt(finding.label(Site::Unit(name.clone()), ""), gap));
            }
        } else if needs_lists
            && text.unread_switch(name).is_some()
            && placements.of(name) == Placement::Unclassified
        {
            findings.push(unclassified(name));
        }
    }
    findings
}

/// The listed units that certainly have nothing to run.
pub fn phantoms(TextNode { node, gaps, units }: &TextNode) -> Vec<Finding> {
    if gaps
        .covering(&SERVICES)
        .or(gaps.touching(&["systemd", "packages"]))
        .is_some()
    {
        return Vec::new();
    }
    let commandless = units.iter().filter(|(_, it)| it.is_commandless);
    phantom::among(node, &commandless.map(|(name, _)| name.as_str()).collect())
}

/// The code of each error that cannot be ruled out, what it would say of the unit, and why.
fn possible_errors<'a>(
    node: &Node,
    placements: &Placements,
    name: &str,
    doubts: &'a UnitDoubts,
) -> Vec<(Code, &'static str, &'a Gap)> {
    let placement = placements.of(name);
    let in_pods = node.method == Method::K8s;
    let has_gates = in_pods && !(node.roles.is_empty() && node.machine_units.is_empty());
    // The built files show the commands and the dependencies.
    let is_unbuilt = node.built_units.is_none();

    let is_apart = |other: &Option<String>| {
        let Some(other) = other else { return true };
        match other.rsplit_once('.') {
            Some((other, "service")) => {
                let there = placements.of(other);
                let is_everywhere =
                    matches!(there, Placement::Platform | Placement::Listed(List::Shared));
                there != placement && !is_everywhere
            }
            // These stand for services that the text does not name.
            Some((_, "target" | "socket" | "timer" | "path")) => true,
            _ => false,
        }
    };
    let bond = doubts.bonds.iter().find(|(other, _)| is_apart(other));

    let is_listed = placements.lists.contains_key(name);
    let has_systemd = !matches!(
        placement,
        Placement::Service(_) | Placement::Platform | Placement::Listed(List::Machine)
    );
    let candidates = [
        (
            is_listed && is_unbuilt,
            Code::PhantomUnit,
            "has nothing to run",
            doubts.command.as_ref(),
        ),
        (
            in_pods && node.is_split() && placement == Placement::Platform,
            Code::UnclassifiedUnit,
            "is the operator's own and needs a list",
            doubts.platform.as_ref(),
        ),
        (
            has_gates && has_systemd && is_unbuilt,
            Code::HardDependencyAcrossPods,
            "cannot work apart from a unit of another pod",
            bond.map(|(_, gap)| gap),
        ),
        (
            in_pods && matches!(placement, Placement::Service(_)),
            Code::UnsupportedSetting,
            "has a setting that a native pod cannot keep",
            doubts.image.as_ref(),
        ),
    ];
    candidates
        .into_iter()
        .filter_map(|(matters, code, claim, gap)| Some((code, claim, gap.filter(|_| matters)?)))
        .collect()
}
