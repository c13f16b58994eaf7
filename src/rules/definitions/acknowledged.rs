//! `fediversity.podRoles.acknowledged`: each entry silences one warning.

use super::Report;
use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Acknowledgement, Node, pod_roles};

/// The findings that no entry acknowledges, and one for each entry that had no effect.
pub fn apply(
    entries: &[Acknowledgement],
    reports: Vec<Report>,
    must_match: impl Fn(&Acknowledgement) -> bool,
) -> Vec<Finding> {
    let mut unused = Vec::new();
    let mut silenced = Vec::new();
    for entry in entries {
        let matching = (0..reports.len()).filter(|&index| matches(entry, &reports[index]));
        let (warnings, errors): (Vec<_>, Vec<_>) =
            matching.partition(|&index| reports[index].finding.severity == Severity::Warning);
        let (problem, help) = match warnings[..] {
            [index] => {
                silenced.push(index);
                continue;
            }
            [] if !errors.is_empty() => (
                "matches an error, and only a warning can be acknowledged".into(),
                "remove the entry, and correct the error".into(),
            ),
            [] if must_match(entry) => (
                "matches no warning".into(),
                "remove the entry, or correct its `code`, `unit` or `about`".into(),
            ),
            [] => continue,
            _ => {
                let choices = warnings
                    .iter()
                    .filter_map(|&index| reports[index].about.as_deref());
                let choices: Vec<_> = choices.map(|about| format!("`{about}`")).collect();
                let help = format!(
                    "write an entry for each, with `about` set to {}",
                    choices.join(" or ")
                );
                (
                    format!(
                        "matches {} warnings, and an entry acknowledges one",
                        warnings.len()
                    ),
                    help,
                )
            }
        };
        unused.push(unused_finding(entry, problem, help));
    }
    let kept = (reports.into_iter().enumerate()).filter(|(index, _)| !silenced.contains(index));
    kept.map(|(_, report)| with_hint(report))
        .chain(unused)
        .collect()
}

impl Report {
    pub fn is_acknowledged(&self, node: &Node) -> bool {
        self.finding.severity == Severity::Warning
            && node.acknowledged.iter().any(|entry| matches(entry, self))
    }
}

fn matches(entry: &Acknowledgement, Report { finding, about }: &Report) -> bool {
    entry.code == finding.code.to_string()
        && entry.unit == finding.subject
        && (entry.about.is_none() || entry.about == *about)
}

/// Tells what `about` is, since nothing else in a report shows it.
fn with_hint(Report { mut finding, about }: Report) -> Finding {
    if let Some(about) = about.filter(|_| finding.severity == Severity::Warning) {
        finding.help += &format!(". If it is harmless, acknowledge it with `about = \"{about}\"`");
    }
    finding
}

fn unused_finding(entry: &Acknowledgement, problem: String, help: String) -> Finding {
    let Acknowledgement {
        code, unit, about, ..
    } = entry;
    let about = about
        .as_ref()
        .map(|about| format!(" about {about}"))
        .unwrap_or_default();
    let message = format!("the acknowledgement of `{code}` for `{unit}`{about} {problem}");
    let site = Site::item(&pod_roles(&["acknowledged"]), unit);
    let finding = Finding::warning(Code::UnusedAcknowledgement, unit, message);
    finding.help(help).label(site, "has no effect")
}
