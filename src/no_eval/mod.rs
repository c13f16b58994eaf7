//! Judges a node of which only the text was read. The rules run as on any node, and all that rests on
//! a gap in the text then becomes undecided. Only this module and the reader know of gaps.

mod required;
mod settle;
mod units;

use nix_source::Gap;

use crate::finding::{Code, Finding, Severity, Site};
use crate::node::units::Units;
use crate::node::{List, Method, Node, SystemdService, pod_roles};
use crate::read::source::TextNode;
use crate::rules::{self, definitions};

const SERVICES: [&str; 2] = ["systemd", "services"];

impl TextNode {
    /// Built unit files tell which units exist, where the text cannot.
    pub fn add_built_units(&mut self, built: Units) {
        for (name, enable) in built.services() {
            let unit = SystemdService {
                enable,
                ..Default::default()
            };
            self.node.systemd_services.entry(name).or_insert(unit);
        }
        self.gaps.remove(&SERVICES);
        self.node.built_units = Some(built);
    }

    pub fn check(&self) -> Vec<Finding> {
        let mut findings = required::by_rules(self);
        findings.extend(units::check(self));
        findings.extend(rules::check_with(&self.node, self.on_definitions()));
        settle::apply(self, findings)
    }

    /// The options that no rule needs, but a plan does, and that the text does not settle.
    pub fn unplanned(&self) -> Vec<Finding> {
        required::by_plan(self)
    }

    fn on_definitions(&self) -> Vec<Finding> {
        let mut lists = List::OPTIONS.into_iter().chain(["roles"]);
        if self.node.built_units.is_none() {
            units::phantoms(self)
        } else if lists.all(|it| self.gaps.touching(&pod_roles(&[it])).is_none()) {
            definitions::check(&self.node)
        } else {
            // No unit's pod is certain, so only the rules of one machine apply.
            definitions::check(&Node {
                method: Method::Machine,
                ..self.node.clone()
            })
        }
    }

    /// An option beside the lists of units that was not read. It may be one more list.
    fn unread_list(&self) -> Option<&Gap> {
        let mut unread = self.gaps.unread.iter();
        let (_, gap) = unread.find(|(path, _)| path.len() == 3 && path[1] == "podRoles")?;
        Some(gap)
    }

    /// What may put a unit into a pod although it seems to be in none.
    fn unread_class(&self) -> Option<&Gap> {
        let mut lists = List::OPTIONS.into_iter();
        let of_role = |role: &String| self.gaps.touching(&pod_roles(&["roles", role, "service"]));
        lists
            .find_map(|list| self.gaps.touching(&pod_roles(&[list])))
            .or_else(|| self.gaps.covering(&pod_roles(&["roles"])))
            .or_else(|| self.node.roles.keys().find_map(of_role))
    }

    pub fn knows_lists(&self) -> bool {
        self.unread_class().or(self.unread_list()).is_none()
    }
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
