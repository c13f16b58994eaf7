//! In pods, each enabled unit has exactly one class.

use super::{Check, doubt, undecided};
use crate::finding::{Code, Finding, Site};
use crate::node::{List, Placement, pod_roles};

pub(super) fn check(check: &mut Check) {
    if check.node.is_split() {
        all_classified(check);
    }
    for (&unit, roles) in &check.placements.service_roles {
        for list in check.placements.lists.get(unit).into_iter().flatten() {
            if !matches!(list, List::Role(role) if roles.contains(role)) {
                let role = roles[0];
                let message =
                    format!("the unit `{unit}` runs as the role `{role}`, and is in `{list}`");
                let service = Site::option(&pod_roles(&["roles", role, "service"]));
                check.report(
                    Finding::error(Code::UnitInTwoLists, unit, message)
                        .label(list.site(unit), format!("in `{list}`"))
                        .label(service, "this service has the unit")
                        .help(format!("remove it from `{list}`")),
                );
            }
        }
    }
}

fn all_classified(check: &mut Check) {
    let node = check.node;
    let services = ["systemd", "services"];
    if let Some(gap) = node.gaps.covering(&services) {
        check.report(undecided(
            Code::UnclassifiedUnit,
            "systemd.services",
            &services,
            gap,
        ));
    }

    // Any of these may hold the class of a unit that seems to have none.
    let lists = List::OPTIONS.map(|list| pod_roles(&[list]));
    let more_classes = lists
        .iter()
        .find_map(|list| node.gaps.touching(list))
        .or_else(|| node.gaps.covering(&pod_roles(&["roles"])))
        .or_else(|| {
            node.roles.iter().find_map(|(name, role)| {
                let of_role = node.gaps.touching(&pod_roles(&["roles", name, "service"]));
                let service = role.service.as_deref();
                of_role.or_else(|| node.gaps.touching(&["system", "services", service?]))
            })
        });

    for (unit, service) in &node.systemd_services {
        let enable_gap = node.gaps.touching(&["systemd", "services", unit, "enable"]);
        let is_own_gap = enable_gap.is_some() && node.gaps.covering(&services).is_none();
        if check.placements.of(unit) != Placement::Unclassified || !(service.enable || is_own_gap) {
            continue;
        }
        let message = format!("the unit `{unit}` is in no list");
        let finding = Finding::error(Code::UnclassifiedUnit, unit, message)
            .cause("units are in no list, and every pod would start them", format!("`{unit}`"))
            .label(Site::Unit(unit.clone()), "every pod would start it")
            .help("add it to `mainUnits`, `sharedUnits`, `machineUnits` or `units.<role>`; `pod-roles classify` proposes a list");
        check.report(match more_classes.or(enable_gap.filter(|_| is_own_gap)) {
            Some(gap) => doubt(finding, gap),
            None => finding,
        });
    }
}
