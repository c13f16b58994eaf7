//! Turns each finding that evaluation may lift into an undecided one.

use nix_source::Gap;

use super::{SERVICES, because, doubt};
use crate::finding::{Code, Finding, Severity};
use crate::node::is_platform_unit;
use crate::read::source::TextNode;

/// It also adds a finding for each option that only evaluation reads.
pub fn apply(text: &TextNode, findings: Vec<Finding>) -> Vec<Finding> {
    let (node, gaps) = (&text.node, &text.gaps);
    let of_nixos = Gap {
        reason: "NixOS itself has a unit of this name on some nodes".into(),
        at: None,
    };
    let in_premises = |finding: &Finding| {
        finding.premises.iter().find_map(|option| {
            gaps.touching(&option.iter().map(String::as_str).collect::<Vec<_>>())
        })
    };
    let mut services = node.roles.values().filter_map(|it| it.service.as_deref());
    let more_classes = text
        .unread_class()
        .or(services.find_map(|it| gaps.touching(&["system", "services", it])));
    let by_code = |finding: &Finding| match finding.code {
        Code::UnknownUnit if node.built_units.is_none() && is_platform_unit(&finding.subject) => {
            Some(&of_nixos)
        }
        Code::UnclassifiedUnit => more_classes
            .or(text.unread_switch(&finding.subject))
            .or(text.unread_list()),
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
        _ => gaps.unread.values().next(),
    };
    let lifting = |it: &Finding| {
        in_premises(it)
            .or_else(|| by_code(it))
            .filter(|_| it.severity != Severity::Undecided)
    };
    let findings = findings.into_iter().map(|finding| match lifting(&finding) {
        Some(gap) => doubt(finding, gap),
        None => finding,
    });
    let options = gaps.unread.iter().map(|(path, gap)| {
        let subject = path.join(".");
        let message = "cannot tell whether the node is sound";
        because(
            Finding::new(Severity::Undecided, Code::NixosAssertion, subject, message),
            gap,
        )
    });
    findings.chain(options).collect()
}

impl TextNode {
    /// What may turn this one unit on or off.
    pub(super) fn unread_switch(&self, unit: &str) -> Option<&Gap> {
        let gap = self.gaps.touching(&["systemd", "services", unit, "enable"]);
        gap.filter(|_| self.gaps.covering(&SERVICES).is_none())
    }
}
