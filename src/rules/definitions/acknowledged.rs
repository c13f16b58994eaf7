//! `fediversity.podRoles.acknowledged`: each entry silences one warning.

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Acknowledgement, Node, pod_roles};

/// The findings that no entry acknowledges, and one for each entry that had no effect.
pub fn apply(
    entries: &[Acknowledgement],
    findings: Vec<Finding>,
    must_match: impl Fn(&Acknowledgement) -> bool,
) -> Vec<Finding> {
    let mut unused = Vec::new();
    let mut silenced = Vec::new();
    for entry in entries {
        let matching = (0..findings.len()).filter(|&index| matches(entry, &findings[index]));
        let (warnings, errors): (Vec<_>, Vec<_>) =
            matching.partition(|&index| findings[index].severity == Severity::Warning);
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
                    .filter_map(|&index| findings[index].about.as_deref());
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
    let kept = (findings.into_iter().enumerate()).filter(|(index, _)| !silenced.contains(index));
    kept.map(|(_, finding)| with_hint(finding))
        .chain(unused)
        .collect()
}

pub fn is_acknowledged(finding: &Finding, node: &Node) -> bool {
    finding.severity == Severity::Warning
        && node
            .acknowledged
            .iter()
            .any(|entry| matches(entry, finding))
}

fn matches(entry: &Acknowledgement, finding: &Finding) -> bool {
    entry.code == finding.code.to_string()
        && entry.unit == finding.subject
        && (entry.about.is_none() || entry.about == finding.about)
}

/// Tells what `about` is, since nothing else in a report shows it.
fn with_hint(mut finding: Finding) -> Finding {
    if let Some(about) = &finding.about
        && finding.severity == Severity::Warning
    {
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
