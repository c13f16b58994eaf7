//! `fediversity.podRoles.acknowledged`: each entry silences one finding.

use std::collections::{BTreeMap, BTreeSet};

use super::paste;
use crate::analysis::is_below;
use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Acknowledgement, pod_roles};

/// The entries by their code, unit and `about`.
pub struct Acknowledgements<'a>(BTreeSet<(&'a str, &'a str, Option<&'a str>)>);

impl<'a> Acknowledgements<'a> {
    pub fn new(entries: &'a [Acknowledgement]) -> Self {
        let key = |it: &'a Acknowledgement| (&*it.code, &*it.unit, it.about.as_deref());
        Self(entries.iter().map(key).collect())
    }

    /// Whether some entry matches `finding`, and may silence it.
    pub fn silence(&self, finding: &Finding) -> bool {
        let code = finding.code.to_string();
        let has = |about| self.0.contains(&(&code, &finding.subject, about));
        can_be_silenced(finding) && (has(None) || has(finding.about.as_deref()))
    }
}

/// An entry stays valid when its finding has become a note.
fn can_be_silenced(finding: &Finding) -> bool {
    matches!(finding.severity, Severity::Warning | Severity::Note)
        || finding.code.can_be_acknowledged()
}

/// `state-off-volume` names the outermost directory, and an entry may name a path in it.
fn is_about(entry: &Acknowledgement, finding: &Finding) -> bool {
    match (&entry.about, &finding.about) {
        (None, _) => true,
        (Some(path), Some(outer)) if finding.code == Code::StateOffVolume => is_below(path, outer),
        (own, other) => own == other,
    }
}

/// The findings that no entry acknowledges, and one for each entry that had no effect.
pub fn apply(
    entries: &[Acknowledgement],
    findings: Vec<Finding>,
    must_match: impl Fn(&Acknowledgement) -> bool,
) -> Vec<Finding> {
    let mut unused = Vec::new();
    let mut silenced = BTreeSet::new();
    let mut by_subject = BTreeMap::<_, Vec<_>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let key = (finding.code.to_string(), finding.subject.clone());
        by_subject.entry(key).or_default().push(index);
    }
    for entry in entries {
        let candidates = by_subject.get(&(entry.code.clone(), entry.unit.clone()));
        let (matched, firm): (Vec<usize>, Vec<usize>) = candidates
            .into_iter()
            .flatten()
            .filter(|&&index| is_about(entry, &findings[index]))
            .partition(|&&index| can_be_silenced(&findings[index]));
        // No entry could tell apart findings with one `about`, so they count as one.
        let abouts: BTreeSet<_> = matched.iter().map(|&it| &findings[it].about).collect();
        let (problem, help) = match abouts.len() {
            0 if !firm.is_empty() => (
                "matches an error that cannot be acknowledged".into(),
                "remove the entry, and correct the error".into(),
            ),
            0 if must_match(entry) => (
                "matches no finding".into(),
                "remove the entry, or correct its `code`, `unit` or `about`".into(),
            ),
            count if count <= 1 || entry.about.is_some() => {
                silenced.extend(matched);
                continue;
            }
            count => {
                let choices = abouts.into_iter().flatten();
                let choices: Vec<_> = choices.map(|about| format!("`{about}`")).collect();
                let help = format!(
                    "write an entry for each, with `about` set to {}",
                    choices.join(" or ")
                );
                let problem = format!("matches {count} findings, and an entry acknowledges one");
                (problem, help)
            }
        };
        unused.push(unused_finding(entry, problem, help));
    }
    let kept = findings
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !silenced.contains(index));
    kept.map(|(_, finding)| with_hint(finding))
        .chain(unused)
        .collect()
}

/// Adds the entry to paste: to an error that it lifts, and to a warning whose `about` nothing else
/// in a report shows.
fn with_hint(mut finding: Finding) -> Finding {
    let is_needed = match finding.severity {
        Severity::Error => finding.code.can_be_acknowledged(),
        Severity::Warning => finding.about.is_some(),
        Severity::Undecided | Severity::Note => false,
    };
    if !is_needed {
        return finding;
    }
    let code = finding.code.to_string();
    let fields = [
        ("code", Some(&*code)),
        ("unit", Some(&*finding.subject)),
        ("about", finding.about.as_deref()),
        ("reason", Some("Say here why.")),
    ];
    let field =
        |(name, text): (_, Option<_>)| Some(paste::definition(&[name], &paste::string(text?)));
    let fields: Vec<_> = fields.into_iter().filter_map(field).collect();
    let entry = format!("[ {{ {} }} ]", fields.join(" "));
    let line = paste::definition(&pod_roles(&["acknowledged"]), &entry);
    finding.help += &paste::help("\nIf it is harmless, acknowledge it", &[line]);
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
