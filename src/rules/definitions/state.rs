//! `state-in-role`: only the main pod has a volume.

use super::Report;
use super::split::{Member, Split};
use crate::finding::{Code, Finding};
use crate::node::MAIN;
use crate::units::is_below;

/// `crossings` are the findings on paths. A directory that one of them covers is not reported again.
pub fn check(split: &Split, crossings: &[Report]) -> Vec<Report> {
    let has_no_volume =
        |member: &&Member| !member.is_service_role() && member.pods.iter().any(|pod| *pod != MAIN);
    let mut reports = Vec::new();
    for member in split.placed().filter(has_no_volume) {
        for directory in member.footprint.state() {
            let others: Vec<_> = (split.placed())
                .filter(|other| other.name != member.name && !other.is_service_role())
                .filter(|other| other.footprint.state().contains(&directory))
                .collect();
            let is_crossing = |report: &Report| {
                report.finding.subject == member.name
                    && (report.about.as_ref()).is_some_and(|path| is_below(path, &directory))
            };
            let only_reads =
                !member.footprint.fills(&directory) && crossings.iter().any(is_crossing);
            // A shared step that prepares the directory is named in the warning of its user.
            let prepares = member.is_shared()
                && member.unit.is_oneshot()
                && others
                    .iter()
                    .any(|other| has_no_volume(other) && !other.is_shared());
            if !only_reads && !prepares {
                reports.push(report(member, &others, directory));
            }
        }
    }
    reports
}

fn report(member: &Member, others: &[&Member], directory: String) -> Report {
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
    if let Some(other) = apart.min_by_key(|other| other.unit.is_oneshot()) {
        message += &format!(
            "; `{}` {} has a different {directory}",
            other.name,
            other.place()
        );
    }
    if let Some(other) = others.iter().find(|other| other.is_shared()) {
        message += &format!("; `{}` fills it anew in each pod", other.name);
    }
    let finding = Finding::warning(Code::StateInRole, name, message).help(format!(
        "move `{name}` to `mainUnits`, or keep its data in a database or in object storage"
    ));
    Report {
        finding: member.label(finding, format!("{verb} {directory}")),
        about: Some(directory),
    }
}
