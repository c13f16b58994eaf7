//! Rules on the definitions of the units.

mod acknowledged;
mod crossings;
mod phantom;
mod replicated;
mod state;
#[cfg(test)]
#[path = "../../../tests/internal/rules/definitions.rs"]
mod tests;
mod ungated;

pub use acknowledged::is_acknowledged;
pub use crossings::crossing;

use crate::analysis::Split;
use crate::finding::{Code, Finding};
use crate::node::{Acknowledgement, Method, Node, pod_roles};

/// The warnings that concern one unit alone.
pub fn unit_warnings(split: &Split) -> Vec<Finding> {
    [state::check(split), replicated::check(split)].concat()
}

pub fn check(node: &Node) -> Vec<Finding> {
    let Some(units) = &node.unit_files() else {
        return phantom::in_source(node);
    };
    // Only the built units include those that packages ship.
    let are_built = node.built_units.is_some();
    let mut findings = phantom::check(node, units, are_built);
    let is_judged = node.method == Method::K8s && !node.roles.is_empty() && lists_are_known(node);
    if is_judged {
        let split = Split::new(node, units);
        findings.extend(split.links().iter().filter_map(crossing));
        findings.extend(unit_warnings(&split));
        findings.extend(ungated::triggers(&split));
        if are_built {
            findings.extend(ungated::shipped_services(&split));
        }
    }
    // Evaluation and the directory each show warnings that the other cannot. An entry for one of
    // these is not unused.
    let may_be_hidden = |entry: &Acknowledgement| {
        let is = |code: Code| entry.code == code.to_string();
        let Some(unit) = units.service(&entry.unit) else {
            return false;
        };
        match (&node.definitions, are_built) {
            (_, true) if is(Code::PhantomUnit) => true,
            (None, _) => is(Code::SharedLocalPath) || is(Code::LoopbackAcrossPods),
            (Some(_), _) => !are_built && !unit.masked && !unit.has_command(),
        }
    };
    acknowledged::apply(&node.acknowledged, findings, |entry| {
        is_judged && !may_be_hidden(entry)
    })
}

/// Without evaluation a list may be computed, and then no unit's pod is certain.
fn lists_are_known(node: &Node) -> bool {
    let options = ["roles", "units", "mainUnits", "sharedUnits", "machineUnits"];
    let gap = |option| node.gaps.touching(&pod_roles(&[option]));
    options.into_iter().all(|option| gap(option).is_none())
}
