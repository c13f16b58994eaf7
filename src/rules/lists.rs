//! Each listed name is a unit, and stands in one list.

use std::collections::BTreeSet;

use super::{Check, suggest};
use crate::finding::{Code, Finding, Site};
use crate::node::{List, k8s, pod_roles, template_of};

/// A search for the nearest name reads every unit, so only this many findings get one.
const SUGGESTIONS: usize = 200;

pub(super) fn check(check: &mut Check) {
    let node = check.node;
    for (unit, lists) in &check.placements.lists {
        let first = lists.first().expect("a listed unit has a list");
        exists(check, unit, first.site(unit));
        stands_once(check, unit, lists);
    }
    for unit in &node.readiness_exempt {
        exists(
            check,
            unit,
            Site::item(&pod_roles(&["readinessExempt"]), unit),
        );
    }
    for unit in node.k8s.external.keys() {
        exists(check, unit, Site::option(&k8s(&["external", unit])));
    }
    for (unit, facts) in &node.facts {
        exists(check, unit, Site::option(&pod_roles(&["facts", unit])));
        for server in &facts.uses {
            let site = Site::item(&pod_roles(&["facts", unit, "uses"]), server);
            exists(check, server, site);
        }
    }
}

fn exists(check: &mut Check, unit: &str, site: Site) {
    let node = check.node;
    if node.systemd_services.contains_key(unit) {
        return;
    }
    let message = format!("the node has no unit `{unit}`");
    let finding = Finding::error(Code::UnknownUnit, unit, message)
        .label(site, "not a name of `systemd.services`");
    let otherwise = "use a name of `systemd.services`, without `.service`";
    let help = match check.findings.len() {
        SUGGESTIONS.. => otherwise.into(),
        _ => suggest(unit, node.systemd_services.keys(), otherwise),
    };
    check.report_given(&[&["systemd", "services", unit]], finding.help(help));
}

fn stands_once(check: &mut Check, unit: &str, lists: &BTreeSet<List>) {
    let listed = |finding: Finding| {
        let label =
            |finding: Finding, list: &List| finding.label(list.site(unit), format!("in `{list}`"));
        lists.iter().fold(finding, label)
    };
    if lists.len() > 1 {
        let names: Vec<_> = lists.iter().map(|list| format!("`{list}`")).collect();
        let message = format!("the unit `{unit}` is in {}", names.join(" and "));
        let help = "keep it in one list; a unit for every pod belongs in `sharedUnits` alone";
        return check
            .report(listed(Finding::error(Code::UnitInTwoLists, unit, message)).help(help));
    }

    // An instance inherits the gate of its template, so the two must agree.
    let Some(template) = template_of(unit) else {
        return;
    };
    let mut of_template = check.placements.lists.get(template).into_iter().flatten();
    if let Some(other) = of_template.find(|list| **list != List::Shared && !lists.contains(list)) {
        let message = format!("the unit `{unit}` and its template are in different lists");
        check.report(
            listed(Finding::error(Code::UnitInTwoLists, unit, message))
                .label(other.site(template), "each instance inherits this list")
                .help("move the template to `sharedUnits`, or keep both in one list"),
        );
    }
}
