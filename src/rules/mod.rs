//! The rules: pure functions from a node to findings.
//!
//! `nix/rules` has the same rules, but for those in `definitions`. `tests/data/rules` and a
//! differential test hold the two together.

pub mod classes;
pub mod definitions;
mod lists;
mod names;
pub mod native;
mod once;
mod patches;
mod ports;
mod refusal;
mod roles;
mod secrets;
mod values;

use crate::finding::{Code, Finding, Severity};
use crate::node::{Method, Node, Placements, k8s};

/// Whether an Ingress takes this host name.
pub fn is_route_host(name: &str) -> bool {
    (values::formats::ROUTE_HOST.accepts)(name)
}

/// The findings of all rules, and what the node's modules report themselves.
pub fn check(node: &Node) -> Vec<Finding> {
    check_with(node, definitions::check(node))
}

/// The same, with these findings in place of those of [`definitions::check`].
pub fn check_with(node: &Node, mut on_definitions: Vec<Finding>) -> Vec<Finding> {
    let mut findings = check_requests(node);
    // A fact says more about a unit than what its definition suggests.
    let is_told = |found: &Finding| {
        let tells = |it: &Finding| it.code == Code::RunsTwice && it.subject == found.subject;
        found.code == Code::ReplicatedTimer && findings.iter().any(tells)
    };
    on_definitions.retain(|it| !is_told(it));
    findings.extend(on_definitions);
    findings.extend(native::check(node));
    findings.extend(patches::check(node));
    if let Some(evaluation) = &node.evaluation {
        findings.extend(evaluation.refusals.iter().map(refusal::finding));
        let failed = |message: &String| Finding::error(Code::NixosAssertion, "", message.trim());
        findings.extend(evaluation.assertions.iter().map(failed));
        let note =
            |text: &String| Finding::new(Severity::Note, Code::NixosWarning, "", text.trim());
        findings.extend(evaluation.warnings.iter().map(note));
    }
    findings
}

/// The findings of the rules on names, requests and settings.
fn check_requests(node: &Node) -> Vec<Finding> {
    let mut check = Check {
        node,
        placements: &Placements::new(node),
        findings: Vec::new(),
    };
    lists::check(&mut check);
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

    /// Reports `finding`, which rests on the whole values of `options`.
    fn report_given(&mut self, options: &[&[&str]], mut finding: Finding) {
        let path = |option: &&[&str]| option.iter().map(|&name| name.into()).collect();
        finding.premises = options.iter().map(path).collect();
        self.report(finding);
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
