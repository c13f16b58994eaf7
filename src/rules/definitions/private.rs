//! `private-network`: a unit must talk to another pod, and has no network.

use std::collections::BTreeMap;

use super::paste;
use crate::analysis::{Link, Member, Resource, Split, Via, in_pod};
use crate::finding::{Code, Finding};
use crate::node::{Port, Runtime};

pub fn check(split: &Split, links: &[Link]) -> Vec<Finding> {
    let mut clients = BTreeMap::new();
    for link in links {
        let server = match link.via {
            Via::Network { host, .. } => format!("`{host}`"),
            Via::Bridge(name) => match split.node.k8s.bridges.get(name).and_then(|it| it.port) {
                Some(port) => format!("port {port}"),
                None => continue,
            },
            _ => continue,
        };
        let need = format!("connects to {server} {}", in_pod(link.pod));
        clients.entry(link.from.name).or_insert(need);
    }
    let report = |member: &Member| {
        let (setting, lines) = isolation(member)?;
        let need = clients
            .get(member.name)
            .cloned()
            .or_else(|| served_port(split, member))?;
        let message = format!(
            "`{}` {} {need}, but `{setting}=` cuts it off from the network",
            member.name,
            member.in_pods()
        );
        let finding = Finding::warning(Code::PrivateNetwork, member.name, message)
            .mended_by_lines("give it the network of its pod", lines);
        Some(member.label(finding, "has no network"))
    };
    split
        .placed()
        // A container has the network of its pod, whatever its unit says.
        .filter(|member| {
            member
                .pods
                .iter()
                .any(|pod| split.node.k8s.runtime_of(pod) == Runtime::Systemd)
        })
        .filter_map(report)
        .collect()
}

/// The first setting that takes the network from `member`, and the lines that lift all such.
fn isolation(member: &Member) -> Option<(&'static str, Vec<String>)> {
    let option = |key| ["systemd", "services", member.name, "serviceConfig", key];
    let mut settings = Vec::new();
    if member.unit.is_on("PrivateNetwork") {
        settings.push((
            "PrivateNetwork",
            paste::forced(&option("PrivateNetwork"), "false"),
        ));
    }
    let key = "RestrictAddressFamilies";
    let families = member.unit.list(key);
    let is_allow_list = families
        .first()
        .is_some_and(|first| !first.starts_with('~'));
    if is_allow_list && !families.iter().any(|family| family.starts_with("AF_INET")) {
        let kept = families
            .iter()
            .map(String::as_str)
            .filter(|family| *family != "none");
        let wider = paste::strings(kept.chain(["AF_INET", "AF_INET6"]));
        settings.push((key, paste::forced(&option(key), &wider)));
    }
    let first = settings.first()?.0;
    Some((first, settings.into_iter().map(|(_, line)| line).collect()))
}

/// A socket unit listens outside its service's namespace, so only a port of the program counts.
fn served_port(split: &Split, member: &Member) -> Option<String> {
    if split
        .units
        .triggers_of(member.unit)
        .any(|trigger| trigger.kind() == "socket")
    {
        return None;
    }
    member.footprint.provides.iter().find_map(|resource| {
        let Resource::Port(port) = resource else {
            return None;
        };
        let pods = split.served.get(&Port::tcp(*port))?;
        (!pods.is_disjoint(&member.pods)).then(|| format!("serves port {port} of its Service"))
    })
}
