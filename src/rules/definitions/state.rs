//! `state-in-role`: only the main pod has a volume.

use std::collections::BTreeMap;

use crate::analysis::{Member, Resource, Split, Via};
use crate::finding::{Code, Finding};
use crate::node::MAIN;

pub fn check(split: &Split) -> Vec<Finding> {
    let has_no_volume =
        |member: &&Member| !member.is_service_role() && member.pods.iter().any(|pod| *pod != MAIN);
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for member in split.placed().filter(|member| !member.is_service_role()) {
        for directory in member.footprint.state() {
            users.entry(directory).or_default().push(member);
        }
    }
    let mut findings = Vec::new();
    for member in split.placed().filter(has_no_volume) {
        for directory in member.footprint.state() {
            let mut others = users[&directory].clone();
            others.retain(|other| other.name != member.name);
            let only_reads =
                !member.footprint.fills(&directory) && all_cross(split, member, &directory);
            // A shared step that prepares the directory is named in the warning of its user.
            let prepares = member.is_shared()
                && member.unit.is_oneshot()
                && others
                    .iter()
                    .any(|other| has_no_volume(other) && !other.is_shared());
            if !only_reads && !prepares {
                findings.push(report(member, &others, directory));
            }
        }
    }
    findings
}

/// Whether `shared-local-path` already names all that the unit uses in this directory.
fn all_cross(split: &Split, member: &Member, directory: &str) -> bool {
    let links = split.links_of(member);
    let directory = Resource::Path(directory.to_owned());
    let resources = member.footprint.uses.iter().map(|used| &used.resource);
    resources.filter(|path| directory.covers(path)).all(|path| {
        (links.iter())
            .any(|link| matches!(&link.via, Via::Local { provided, .. } if provided.covers(path)))
    })
}

fn report(member: &Member, others: &[&Member], directory: String) -> Finding {
    let (name, place) = (member.name, member.place());
    let verb = if member.footprint.fills(&directory) {
        "keeps state in"
    } else {
        "uses"
    };
    let mut message = format!(
        "`{name}` {place} {verb} {directory}, but only the main pod has a volume: every other pod starts with it empty"
    );
    let apart = others
        .iter()
        .filter(|other| other.pods.is_disjoint(&member.pods));
    if let Some(other) = apart.min_by_key(|other| (other.unit.is_oneshot(), other.name.len())) {
        message += &format!("; `{}` {} has a separate copy", other.name, other.place());
    }
    if let Some(other) = others.iter().find(|other| other.is_shared()) {
        message += &format!("; `{}` fills it anew in each pod", other.name);
    }
    let finding = Finding::warning(Code::StateInRole, name, message).help(format!(
        "move `{name}` to `mainUnits`, or keep its data in a database or in object storage"
    ));
    member
        .label(finding, format!("{verb} {directory}"))
        .about(directory)
}
