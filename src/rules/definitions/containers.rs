//! On a machine, a container of another image has a network of its own. In a pod it shares the ports.

use crate::analysis::Member;
use crate::finding::{Code, Finding};
use crate::node::Protocol;

pub fn check(members: &[&Member]) -> Vec<Finding> {
    let inner_ports = |member: &Member| -> Vec<u16> {
        let ports = member.facts.container.iter().flat_map(|it| &it.ports);
        let tcp = ports.filter(|it| it.inner.protocol == Protocol::Tcp);
        tcp.map(|it| it.inner.port).collect()
    };
    let clash = |member: &&Member| {
        let (port, other) = inner_ports(member).into_iter().find_map(|port| {
            let takes_it = |it: &&&Member| {
                let is_web = it.facts.serves_web && it.footprint.listeners.is_empty();
                let mut ports = it.footprint.ports().chain(inner_ports(it));
                it.name != member.name
                    && !it.pods.is_disjoint(&member.pods)
                    && (ports.any(|it| it == port) || is_web && [80, 443].contains(&port))
            };
            Some((port, members.iter().find(takes_it)?))
        })?;
        let message = format!(
            "the container of `{}` {} listens at port {port}, which `{}` has in that pod",
            member.name,
            member.in_pods(),
            other.name
        );
        let finding = Finding::error(Code::UnsupportedSetting, member.name, message)
            .about(port.to_string())
            .help("give the unit a role of its own, as `split` does, or have one of the two listen at another port");
        Some(member.label(finding, format!("needs port {port}")))
    };
    members.iter().filter_map(clash).collect()
}
