//! Rules on the definitions of the units. Only [`read_units`] touches files.

mod acknowledged;
mod crossings;
mod links;
mod phantom;
mod replicated;
mod split;
mod state;
#[cfg(test)]
mod tests;
mod ungated;

use std::path::Path;

use anyhow::Result;

pub use links::{Link, Via};
pub use replicated::once_only;
pub use split::{Member, Split};

use crate::finding::{Code, Finding};
use crate::node::{Acknowledgement, Method, Node, pod_roles};
use crate::units::{Evaluated, Units, read_directory};

/// A finding with the path or port that tells it from others of its code and unit.
pub struct Report {
    pub finding: Finding,
    pub about: Option<String>,
}

impl From<Finding> for Report {
    fn from(finding: Finding) -> Self {
        let about = None;
        Self { finding, about }
    }
}

impl Split<'_> {
    /// The warnings that concern one unit alone.
    pub fn local_reports(&self) -> impl Iterator<Item = Report> {
        state::check(self)
            .into_iter()
            .chain(replicated::check(self))
    }
}

pub fn check(node: &Node, unit_directory: Option<&Path>) -> Result<Vec<Finding>> {
    let Some(units) = read_units(node, unit_directory)? else {
        return Ok(phantom::in_source(node));
    };
    Ok(findings(node, &units, unit_directory.is_some()))
}

/// The units of the directory if there is one, else those of the evaluation if there was one.
pub fn read_units(node: &Node, unit_directory: Option<&Path>) -> Result<Option<Units>> {
    let evaluated = node.definitions.as_ref().map(Evaluated::units);
    let Some(directory) = unit_directory else {
        return Ok(evaluated);
    };
    let mut units = read_directory(directory)?;
    units.add_sources(evaluated.unwrap_or_default());
    Ok(Some(units))
}

/// `are_built` says that the units include those that packages ship.
fn findings(node: &Node, units: &Units, are_built: bool) -> Vec<Finding> {
    let phantoms = phantom::check(node, units, are_built);
    let mut reports: Vec<_> = phantoms.into_iter().map(Report::from).collect();
    let is_judged = node.method == Method::K8s && !node.roles.is_empty() && lists_are_known(node);
    if is_judged {
        let split = Split::new(node, units);
        reports.extend(split.links().iter().filter_map(Link::report));
        reports.extend(split.local_reports());
        reports.extend(ungated::triggers(&split));
        if are_built {
            reports.extend(ungated::shipped_services(&split));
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
    acknowledged::apply(&node.acknowledged, reports, |entry| {
        is_judged && !may_be_hidden(entry)
    })
}

/// Without evaluation a list may be computed, and then no unit's pod is certain.
fn lists_are_known(node: &Node) -> bool {
    let options = ["roles", "units", "mainUnits", "sharedUnits"];
    let gap = |option| node.gaps.touching(&pod_roles(&[option]));
    options.into_iter().all(|option| gap(option).is_none())
}
