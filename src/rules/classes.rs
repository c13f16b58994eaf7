//! In pods, each enabled unit has exactly one class.

use super::Check;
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
    for (unit, service) in &check.node.systemd_services {
        if service.enable && check.placements.of(unit) == Placement::Unclassified {
            check.report(unclassified(unit));
        }
    }
}

pub fn unclassified(unit: &str) -> Finding {
    Finding::error(Code::UnclassifiedUnit, unit, format!("the unit `{unit}` is in no list"))
        .cause("units are in no list, and every pod would start them", format!("`{unit}`"))
        .label(Site::Unit(unit.into()), "every pod would start it")
        .help("add it to `mainUnits`, `sharedUnits`, `machineUnits` or `units.<role>`; `pod-roles classify` proposes a list")
}
