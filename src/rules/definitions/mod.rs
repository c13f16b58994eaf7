//! Rules on the definitions of the units.

mod acknowledged;
mod clients;
mod containers;
mod crossings;
mod dead_ends;
mod everywhere;
mod exposed;
mod external;
mod listening;
mod machine;
mod missing;
mod off_volume;
mod old_addresses;
mod own_data;
pub mod paste;
pub mod phantom;
mod private;
mod replicated;
mod routes;
mod state;
#[cfg(test)]
mod tests;
mod ungated;
mod unserved;
mod unserved_ranges;

pub use acknowledged::Acknowledgements;
pub use crossings::crossing;
pub use missing::is_host_key;

use crate::analysis::{Link, Member, Preparation, Split, machine_need};
use crate::finding::{Code, Finding};
use crate::node::{Acknowledgement, Method, Node, System};

/// The codes of the rules that need what only evaluation tells of a node.
const ON_SYSTEM: [Code; 8] = [
    Code::StateOffVolume,
    Code::MissingFile,
    Code::NeedsMachine,
    Code::RunsEverywhere,
    Code::UnservedPort,
    Code::RedirectLoop,
    Code::ExposedDatabase,
    Code::ExternalServer,
];

/// The findings that concern one unit of a role alone.
pub fn unit_warnings(split: &Split, links: &[Link]) -> Vec<Finding> {
    let preparation = split.node.system().map(Preparation::of);
    [
        state::check(split, preparation.as_ref(), links),
        replicated::check(split),
    ]
    .concat()
}

pub fn check(node: &Node) -> Vec<Finding> {
    let Some(units) = &node.unit_files() else {
        return Vec::new();
    };
    // Only the built units include those that packages ship.
    let are_built = node.built_units.is_some();
    let mut findings = phantom::check(node, units, are_built);
    let mut lasting = Vec::new();
    let runs_in_pods = node.method == Method::K8s;
    let has_roles = !node.roles.is_empty();
    if runs_in_pods {
        let split = Split::new(node, units);
        let links = split.links();
        if has_roles {
            findings.extend(links.iter().filter_map(|link| crossing(&split, link)));
            findings.extend(unit_warnings(&split, &links));
            findings.extend(ungated::triggers(&split));
            findings.extend(own_data::check(&split));
            findings.extend(clients::check(&split));
        }
        if has_roles && are_built {
            findings.extend(ungated::shipped_services(&split));
        }
        let is_lasting = |entry: &&Acknowledgement| off_volume::is_mended_by_default(&split, entry);
        lasting.extend(node.acknowledged.iter().filter(is_lasting));
        findings.extend(private::check(&split, &links));
        if let Some(system) = node.system() {
            findings.extend(of_the_machine(&split, system, &links));
        }
    }
    // Evaluation and the directory each show findings that the other cannot. An entry for one of
    // these is not unused.
    let may_be_hidden = |entry: &Acknowledgement| {
        let is = |code: Code| entry.code == code.to_string();
        let is_on_system = ON_SYSTEM.into_iter().any(is);
        match (node.definitions(), units.service(&entry.unit)) {
            (None, _) if is_on_system => true,
            (Some(definitions), _) if definitions.lacks_files => true,
            (_, None) => false,
            (_, Some(_)) if are_built && is(Code::PhantomUnit) => true,
            (None, Some(_)) => is(Code::SharedLocalPath) || is(Code::LoopbackAcrossPods),
            (Some(_), Some(unit)) => !are_built && !unit.masked && !unit.has_command(),
        }
    };
    let is_judged = |entry: &Acknowledgement| {
        runs_in_pods && (has_roles || ON_SYSTEM.iter().any(|code| entry.code == code.to_string()))
    };
    acknowledged::apply(&node.acknowledged, findings, |entry| {
        let is_mended = lasting.iter().any(|it| std::ptr::eq(*it, entry));
        is_judged(entry) && !may_be_hidden(entry) && !is_mended
    })
}

/// The findings about what a machine has and a pod lacks. They apply to a node with no roles too.
fn of_the_machine(split: &Split, system: &System, links: &[Link]) -> Vec<Finding> {
    let acknowledgements = Acknowledgements::new(&split.node.acknowledged);
    let mut findings = Vec::new();
    let mut members = Vec::new();
    // `pod-init` or NixOS itself does the job of a unit that decrypts, with the files that it has.
    let decrypts = |it: &&Member| {
        let mut units = system.decryptions.iter().flat_map(|it| &it.units);
        units.any(|unit| unit == it.name)
    };
    for member in split.placed().filter(|it| !decrypts(it)) {
        let need = machine_need(split.node, member);
        let finding = need.map(|reason| machine::report(member, &reason));
        // A unit that must leave the pods needs no volume, secret or Service in them.
        if finding
            .as_ref()
            .is_none_or(|it| acknowledgements.silence(it))
        {
            members.push(member);
        }
        findings.extend(finding);
    }
    for member in &members {
        findings.extend(machine::static_address(member));
        findings.extend(dead_ends::check(split, system, member));
        findings.extend(routes::check(split, member));
    }
    findings.extend(old_addresses::check(split.node, system, &members));
    findings.extend(containers::check(&members));
    findings.extend(unserved_ranges::check(split, system, &members));
    findings.extend(exposed::check(split));
    findings.extend(external::check(split, links));
    findings.extend(everywhere::check(split.node, system));

    findings.extend(unserved::check(split, system, &members, links));
    let preparation = Preparation::of(system);
    let off_volume = off_volume::check(split, system, &preparation, &members);
    let lost = off_volume
        .iter()
        .filter_map(|it| it.about.as_deref())
        .collect();
    findings.extend(missing::check(split, system, &preparation, &members, &lost));
    findings.extend(off_volume);
    findings
}
