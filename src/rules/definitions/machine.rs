//! `needs-machine`: a unit in a pod needs hardware, the host's kernel or its network.

use std::net::IpAddr;

use super::{listening, paste};
use crate::analysis::{Listener, Member};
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
    // At every address, the sites that were only for a private network would be among the public ones.
    let is_shared = |it: &Listener| {
        let is_other = !it.host.is_empty() && !it.is_loopback() && !is_private(&it.host);
        is_other
            && bound
                .iter()
                .any(|own| own.port == it.port && is_private(&own.host))
    };
    let finding = match footprint.listeners.iter().any(is_shared) {
        true => finding.help("nothing reaches what it serves there, and it serves others at the same port. Give that part a port of its own at every address, and serve the port to the right `sources` alone"),
        false => listening::add_help(finding, member, &bound),
    };
    let finding = finding.about(&first.host);
    Some(member.label(finding, format!("cannot bind {}", first.host)))
}

/// Whether the address is one of a local network, or of the range that VPNs take theirs from.
fn is_private(host: &str) -> bool {
    host.parse().is_ok_and(|address| match address {
        IpAddr::V4(it) => it.is_private() || matches!(it.octets(), [100, 64..128, ..]),
        IpAddr::V6(it) => it.is_unique_local(),
    })
}
