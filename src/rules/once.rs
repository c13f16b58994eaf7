//! `runs-twice`: a unit whose fact says that it runs once is in several pods.

use super::Check;
use crate::finding::{Code, Finding, Site};
use crate::node::{List, Placement, pod_roles};
use crate::rules::definitions::paste;

pub(super) fn check(check: &mut Check) {
    let node = check.node;
    let enabled = node.systemd_services.iter().filter(|(_, it)| it.enable);
    for (unit, _) in enabled {
        let Some(reason) = node.facts_of(unit).why_once() else {
            continue;
        };
        let placement = check.placements.of(unit);
        let (pods, site) = match placement {
            Placement::Listed(List::Role(role)) if node.scales(role) => (
                format!("each pod of the role `{role}`"),
                List::Role(role).site(unit),
            ),
            Placement::Service(role) if node.scales(role) => (
                format!("each pod of the role `{role}`"),
                Site::option(&pod_roles(&["roles", role])),
            ),
            // A template is shared so that each of its instances can have a list of its own.
            Placement::Listed(List::Shared) if node.is_split() && !unit.ends_with('@') => (
                "every pod of the node's image".into(),
                List::Shared.site(unit),
            ),
            _ => continue,
        };
        let option = pod_roles(&["facts", unit, "runsOnce"]);
        let help = format!(
            "move `{unit}` to `mainUnits`, or to a role with one replica and no autoscaler; if you know that several copies are fine, set `{}`",
            paste::definition(&option, "false")
        );
        let message = format!("`{unit}` runs in {pods}, but must run once: {reason}");
        let finding = Finding::error(Code::RunsTwice, unit, message);
        check.report_given(&[&option], finding.help(help).label(site, "must run once"));
    }
}
