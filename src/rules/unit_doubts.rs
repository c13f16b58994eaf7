//! The errors that evaluation may find in the definition of a unit whose text alone was read.

use super::{Check, doubt};
use crate::finding::{Code, Finding, Site};
use crate::node::{Gap, List, Method, Placement, SystemdService};

pub(super) fn check(check: &mut Check) {
    let node = check.node;
    // Such a node is undecided already, and a line for each unit would only repeat that.
    let is_open = node.gaps.covering(&["systemd", "services"]).is_some();
    if is_open && node.is_split() && node.method == Method::K8s {
        return;
    }
    let services = node.systemd_services.iter();
    for (name, service) in services.filter(|(_, service)| service.enable) {
        for (code, claim, gap) in possible_errors(check, name, service) {
            let finding = Finding::error(code, name, format!("the unit `{name}` {claim}"));
            check.report(doubt(finding.label(Site::Unit(name.clone()), ""), gap));
        }
    }
}

/// The code of each error that cannot be ruled out, what it would say of the unit, and why.
fn possible_errors<'a>(
    check: &Check,
    name: &str,
    service: &'a SystemdService,
) -> Vec<(Code, &'static str, &'a Gap)> {
    let (node, doubts) = (check.node, &service.doubts);
    let place = check.placements.of(name);
    let in_pods = node.method == Method::K8s;
    let has_gates = in_pods && !(node.roles.is_empty() && node.machine_units.is_empty());
    // The built files show the commands and the dependencies.
    let is_unbuilt = node.built_units.is_none();

    let is_apart = |other: &Option<String>| {
        let Some(other) = other else { return true };
        match other.rsplit_once('.') {
            Some((other, "service")) => {
                let there = check.placements.of(other);
                let is_everywhere =
                    matches!(there, Placement::Platform | Placement::Listed(List::Shared));
                there != place && !is_everywhere
            }
            // These stand for services that the text does not name.
            Some((_, "target" | "socket" | "timer" | "path")) => true,
            _ => false,
        }
    };
    let bond = doubts.bonds.iter().find(|(other, _)| is_apart(other));

    let is_listed = check.placements.lists.contains_key(name);
    let has_systemd = !matches!(
        place,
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
            in_pods && node.is_split() && place == Placement::Platform,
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
            in_pods && matches!(place, Placement::Service(_)),
            Code::UnsupportedSetting,
            "has a setting that its image cannot honour",
            doubts.image.as_ref(),
        ),
    ];
    candidates
        .into_iter()
        .filter_map(|(matters, code, claim, gap)| Some((code, claim, gap.filter(|_| matters)?)))
        .collect()
}
