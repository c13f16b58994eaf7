//! The rules: pure functions from a node to findings.
//!
//! `nix/rules` has the same rules, but for those in `definitions`. `tests/data/rules` and a
//! differential test hold the two together.

mod classes;
pub mod definitions;
mod lists;
mod names;
pub mod native;
mod once;
mod patches;
mod ports;
mod roles;
mod secrets;
mod unit_doubts;
mod unread;
mod values;

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::{Gap, Method, Node, Placements, Refusal, pod_roles};

/// The findings of all rules, and what the node's modules report themselves.
pub fn check(node: &Node) -> Vec<Finding> {
    let mut findings = check_requests(node);
    // A fact says more about a unit than what its definition suggests.
    let is_told = |found: &Finding| {
        let tells = |it: &Finding| it.code == Code::RunsTwice && it.subject == found.subject;
        found.code == Code::ReplicatedTimer && findings.iter().any(tells)
    };
    let mut on_definitions = definitions::check(node);
    on_definitions.retain(|it| !is_told(it));
    findings.extend(on_definitions);
    findings.extend(native::check(node));
    findings.extend(patches::check(node));
    findings.extend(node.refusals.iter().map(Refusal::finding));
    for message in &node.assertions {
        findings.push(Finding::error(Code::NixosAssertion, "", message.trim()));
    }
    for message in &node.warnings {
        findings.push(Finding::new(
            Severity::Note,
            Code::NixosWarning,
            "",
            message.trim(),
        ));
    }
    unread::apply(node, findings)
}

/// The options that no rule needs, but a plan does, and that the source text does not settle.
pub fn unplanned(node: &Node) -> Vec<Finding> {
    let settings = [
        "clusterDomain",
        "imagePullSecrets",
        "storage",
        "resources",
        "served",
    ];
    let openbao = [
        "address",
        "caCertificate",
        "authPath",
        "audience",
        "nodePolicy",
    ];
    settings
        .iter()
        .map(|name| vec!["fediversity", "k8s", name])
        .chain(
            openbao
                .iter()
                .map(|name| vec!["fediversity", "k8s", "openbao", name]),
        )
        .chain([
            pod_roles(&["roles"]),
            vec!["networking", "hosts"],
            vec!["systemd", "tmpfiles"],
        ])
        .filter_map(|option| {
            let gap = node.gaps.touching(&option)?;
            Some(undecided(
                Code::NixosAssertion,
                &option.join("."),
                &option,
                gap,
            ))
        })
        .collect()
}

/// The findings of the rules on names, requests and settings.
fn check_requests(node: &Node) -> Vec<Finding> {
    let mut check = Check {
        node,
        placements: &Placements::new(node),
        findings: Vec::new(),
    };
    lists::check(&mut check);
    unit_doubts::check(&mut check);
    // One machine runs every unit, so only the names in the lists matter there.
    if node.method == Method::K8s {
        classes::check(&mut check);
        roles::check(&mut check);
        once::check(&mut check);
        secrets::check(&mut check);
        ports::check(&mut check);
        names::check(&mut check);
        values::check(&mut check);
    }
    check.findings
}

struct Check<'a> {
    node: &'a Node,
    placements: &'a Placements<'a>,
    findings: Vec<Finding>,
}

impl Check<'_> {
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Reports `finding`, which rests on the whole values of `options`. If one of them has a gap,
    /// it reports that it cannot tell.
    fn report_if_known(&mut self, options: &[&[&str]], finding: Finding) {
        let gap = options.iter().find_map(|o| self.node.gaps.touching(o));
        self.report(match gap {
            Some(gap) => doubt(finding, gap),
            None => finding,
        });
    }

    /// Reports that the rule of `code` cannot be decided, if the value of `option` has a gap.
    fn require(&mut self, code: Code, subject: &str, option: &[&str]) {
        if let Some(gap) = self.node.gaps.touching(option) {
            self.report(undecided(code, subject, option, gap));
        }
    }
}

/// The path of an option below `fediversity.k8s`.
fn k8s<'a>(below: &[&'a str]) -> Vec<&'a str> {
    [&["fediversity", "k8s"], below].concat()
}

/// The finding for an option that the source text does not settle.
fn undecided(code: Code, subject: &str, option: &[&str], gap: &Gap) -> Finding {
    let message = format!("cannot read all of `{}`", option.join("."));
    because(
        Finding::new(Severity::Undecided, code, subject, message),
        gap,
    )
}

/// An error that evaluation may yet lift.
fn doubt(finding: Finding, gap: &Gap) -> Finding {
    let doubted = Finding {
        severity: Severity::Undecided,
        message: format!("cannot rule out that {}", finding.message),
        ..finding
    };
    because(doubted, gap)
}

fn because(finding: Finding, gap: &Gap) -> Finding {
    let own = finding.message.clone();
    let mut finding = finding.cause(format!("checks are undecided, because {}", gap.reason), own);
    finding.message += &format!(", because {}", gap.reason);
    finding.help = "evaluate the node: run the check with Nix and without `--no-eval`".into();
    match &gap.at {
        Some(span) => finding.label(Site::Span(span.clone()), "only evaluation can read this"),
        None => finding,
    }
}

/// The name among `names` that `wrong` most likely means.
fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a String>) -> Option<&'a str> {
    let distance = |name: &&String| {
        let is_part = name.starts_with(wrong) || wrong.starts_with(name.as_str());
        let edits = strsim::osa_distance(wrong, name);
        // A name that lacks only an ending, or has one too many, is nearer than its edits say.
        if is_part { edits.min(3) } else { edits }
    };
    names.into_iter().min_by_key(distance).map(String::as_str)
}

/// "did you mean …?", or `otherwise` when there is no name to offer.
pub fn suggest<'a>(
    wrong: &str,
    names: impl IntoIterator<Item = &'a String>,
    otherwise: &str,
) -> String {
    match nearest(wrong, names) {
        Some(name) => format!("did you mean `{name}`?"),
        None => otherwise.to_owned(),
    }
}
