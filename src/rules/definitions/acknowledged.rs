//! `fediversity.podRoles.acknowledged`: each entry silences one warning.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Acknowledgement, pod_roles};

/// The entries by their code, unit and `about`.
pub struct Acknowledgements<'a>(BTreeSet<(&'a str, &'a str, Option<&'a str>)>);

impl<'a> Acknowledgements<'a> {
    pub fn new(entries: &'a [Acknowledgement]) -> Self {
        let key = |it: &'a Acknowledgement| (&*it.code, &*it.unit, it.about.as_deref());
        Self(entries.iter().map(key).collect())
    }

    /// Whether some entry matches `finding`, and `finding` is no error.
    pub fn silence(&self, finding: &Finding) -> bool {
        let code = finding.code.to_string();
        let has = |about| self.0.contains(&(&code, &finding.subject, about));
        can_be_silenced(finding) && (has(None) || has(finding.about.as_deref()))
    }
}

/// An entry stays valid when its warning has become a note.
fn can_be_silenced(finding: &Finding) -> bool {
    matches!(finding.severity, Severity::Warning | Severity::Note)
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
        let (warnings, errors): (Vec<usize>, Vec<usize>) = candidates
            .into_iter()
            .flatten()
            .filter(|&&index| entry.about.is_none() || entry.about == findings[index].about)
            .partition(|&&index| can_be_silenced(&findings[index]));
        let (problem, help) = match warnings[..] {
            [index] => {
                silenced.insert(index);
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
    let kept = findings
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !silenced.contains(index));
    kept.map(|(_, finding)| with_hint(finding))
        .chain(unused)
        .collect()
}

/// Tells what `about` is, since nothing else in a report shows it.
fn with_hint(mut finding: Finding) -> Finding {
    if let Some(about) = &finding.about
        && finding.severity == Severity::Warning
    {
        // A help that has several lines ends with Nix, which must stay fit to paste.
        let separator = if finding.help.contains('\n') {
            "\n"
        } else {
            ". "
        };
        finding.help +=
            &format!("{separator}If it is harmless, acknowledge it with `about = \"{about}\"`");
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
