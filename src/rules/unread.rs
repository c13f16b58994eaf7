//! What follows when a node that was read without Nix sets options that only evaluation reads.

use super::{because, doubt};
use crate::finding::{Code, Finding, Severity};
use crate::node::Node;

/// Turns each finding that such an option may lift into an undecided one, and names the options.
pub fn apply(node: &Node, findings: Vec<Finding>) -> Vec<Finding> {
    let lifting = |finding: &Finding| match finding.code {
        _ if finding.severity == Severity::Undecided => None,
        // These contradict the lists or the roles, whatever else the node sets.
        Code::UnknownUnit
        | Code::UnitInTwoLists
        | Code::PhantomUnit
        | Code::RoleWithoutRequest
        | Code::RoleWithoutUnits
        | Code::UnknownService
        | Code::ServiceRoleWithUnits
        | Code::RunsTwice
        | Code::InvalidSecret
        | Code::InvalidCompanion
        | Code::InvalidName
        | Code::InvalidValue => None,
        Code::UnclassifiedUnit => node.unread_list(),
        _ => node.gaps.unread.values().next(),
    };
    let findings = findings.into_iter().map(|finding| match lifting(&finding) {
        Some(gap) => doubt(finding, gap),
        None => finding,
    });
    let options = node.gaps.unread.iter().map(|(path, gap)| {
        let subject = path.join(".");
        let message = "cannot tell whether the node is sound";
        because(
            Finding::new(Severity::Undecided, Code::NixosAssertion, subject, message),
            gap,
        )
    });
    findings.chain(options).collect()
}
