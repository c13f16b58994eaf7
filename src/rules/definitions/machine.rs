//! `needs-machine`: a unit in a pod needs hardware, the host's kernel or its network.

use super::{listening, paste};
use crate::analysis::Member;
use crate::finding::{Code, Finding};
use crate::node::{Placement, pod_roles};

/// `reason` is what [`crate::analysis::machine_need`] gave.
pub fn report(member: &Member, reason: &str) -> Finding {
    let name = member.name;
    let message = format!(
        "`{name}` {} needs a machine, because {reason}",
        member.in_pods()
    );
    let advice = match member.placement {
        Placement::Listed(list) => {
            format!("to run it on a machine and in no pod, remove it from `{list}` and add")
        }
        _ => "to run it on a machine and in no pod, add".to_owned(),
    };
    let line = paste::definition(&pod_roles(&["machineUnits"]), &paste::strings([name]));
    let finding =
        Finding::warning(Code::NeedsMachine, name, message).help(paste::help(&advice, &[line]));
    member.label(finding, "cannot do its work in a pod")
}

/// A server that is bound to an address of the machine.
pub fn static_address(member: &Member) -> Option<Finding> {
    let footprint = &member.footprint;
    let listeners = footprint.listeners.iter();
    let bound: Vec<_> = listeners
        .filter(|it| it.is_static() && (it.is_explicit || it.port.is_some()))
        .collect();
    let first = bound.first()?;
    let message = format!(
        "`{}` {} listens at {} (from {}), an address of the machine that no pod has",
        member.name,
        member.in_pods(),
        first.host,
        first.source
    );
    let finding = Finding::warning(Code::NeedsMachine, member.name, message);
    let finding = listening::add_help(finding, member, &bound).about(&first.host);
    Some(member.label(finding, format!("cannot bind {}", first.host)))
}
