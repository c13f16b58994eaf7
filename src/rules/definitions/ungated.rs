//! Units that run in every pod although no list says so.

use crate::analysis::{Member, Split};
use crate::finding::{Code, Finding, Site};
use crate::node::units::{Name, NodeUnit};
use crate::node::{Placement, Placements, pod_roles};

/// `unclassified-unit` for the services of the directory that the node does not define.
pub fn shipped_services(split: &Split) -> Vec<Finding> {
    let placements = Placements::new(split.node);
    let is_placed = |name: &str| {
        let member = split
            .units
            .service(name)
            .and_then(|unit| split.member(unit));
        member.map_or(placements.of(name), |member| member.placement) != Placement::Unclassified
    };
    let report = |name: String| {
        let message =
            format!("`{name}` is in no list: a package ships it, and it would start in every pod");
        let help = format!(
            "define `systemd.services.\"{name}\" = {{ }};` and add it to a role, to `mainUnits` or to `sharedUnits`"
        );
        let finding = Finding::error(Code::UnclassifiedUnit, &name, message).help(help);
        let site = Site::option(&pod_roles(&["mainUnits"]));
        finding.label(site, format!("`{name}` is in no list"))
    };
    split
        .units
        .services()
        .into_iter()
        .filter(|(name, runs)| *runs && split.node.is_split() && !is_placed(name))
        .filter(|(name, _)| !split.node.systemd_services.contains_key(name))
        .map(|(name, _)| report(name))
        .collect()
}

/// The sockets, timers and paths that start a service with a gate, and have none themselves.
pub fn triggers(split: &Split) -> Vec<Finding> {
    let started = split.units.started();
    let mut findings = Vec::new();
    for member in split.placed() {
        let Some(condition) = gate(member.unit) else {
            continue;
        };
        let triggers = split.units.triggers_of(member.unit);
        let ungated =
            triggers.filter(|trigger| gate(trigger).is_none() && started.contains(&*trigger.name));
        findings.extend(ungated.map(|trigger| report(member, trigger, &condition)));
    }
    findings
}

fn gate(unit: &NodeUnit) -> Option<String> {
    let mut conditions = unit.values("ConditionEnvironment").into_iter();
    conditions.find(|condition| condition.starts_with("POD_ROLE="))
}

fn report(member: &Member, trigger: &NodeUnit, condition: &str) -> Finding {
    let Name { stem, kind, .. } = Name::new(&trigger.name);
    let (name, place) = (member.name, member.in_pods());
    let message = format!(
        "`{}` has no gate and runs in every pod, but the `{name}` that it starts runs only {place}",
        trigger.name
    );
    // A timer fires in vain. A socket or a path retries until it fails, and the pod with it.
    let finding = match kind {
        "timer" => Finding::error(Code::ReplicatedTimer, name, message),
        _ => Finding::error(Code::HardDependencyAcrossPods, name, message),
    };
    let finding = finding.help(format!(
        "set `systemd.{kind}s.\"{stem}\".unitConfig.ConditionEnvironment = [ \"{condition}\" ];`"
    ));
    member
        .label(finding, format!("`{}` starts it", trigger.name))
        .about(&trigger.name)
}
