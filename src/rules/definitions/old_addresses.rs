//! `needs-machine`: a unit connects to an address that made sense on the machine.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::paste;
use crate::analysis::Member;
use crate::finding::{Code, Finding, Site};
use crate::node::{Node, System};

pub fn check(node: &Node, system: &System, members: &[&Member]) -> Vec<Finding> {
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for member in members {
        let hosts = member.footprint.remotes.iter().map(|it| it.host.as_str());
        for host in hosts.filter(|it| seen.insert(*it)) {
            findings.extend(report(node, system, member, host));
        }
    }
    findings
}

fn report(node: &Node, system: &System, member: &Member, host: &str) -> Option<Finding> {
    let mut entries = node.hosts.iter();
    let pinned = entries.find(|(_, names)| names.iter().any(|it| it.eq_ignore_ascii_case(host)));
    let address = pinned.map_or(host, |(address, _)| address);
    let parsed = address.parse::<IpAddr>().ok();
    let is_in = |network: &String| match (network.parse::<IpNet>(), parsed) {
        (Ok(range), Some(address)) => range.contains(&address),
        _ => network == address || network.starts_with('.') && address.ends_with(network),
    };
    let (what, advice) = if parsed.is_some_and(|it| it.is_loopback()) {
        return None;
    } else if system.addresses.iter().any(|it| it == address) {
        (
            "an address of the machine that no pod has",
            "name `localhost` instead",
        )
    } else if system.networks.iter().any(is_in) {
        (
            "in a network of the machine that no pod is part of",
            "name an address that the cluster reaches, or connect the cluster's hosts to that network",
        )
    } else if pinned.is_some() && !host.contains('.') {
        (
            "and that hides any Service of this name",
            "if that server is a node in the cluster too, admit this one in the `sources.nodes` of its port",
        )
    } else {
        return None;
    };
    let (name, pods) = (member.name, member.in_pods());
    let Some((_, names)) = pinned else {
        let message = format!("`{name}` {pods} connects to {host}, which is {what}");
        let finding = Finding::warning(Code::NeedsMachine, name, message).help(advice);
        return Some(member.label(finding.about(host), format!("connects to {host}")));
    };
    let message = format!(
        "`{name}` {pods} connects to {host}, which `networking.hosts` pins to {address}, {what}"
    );
    let option = ["networking", "hosts", address];
    let others = names.iter().filter(|it| !it.eq_ignore_ascii_case(host));
    let line = paste::forced(&option, &paste::strings(others.map(String::as_str)));
    let finding = Finding::warning(Code::NeedsMachine, name, message)
        .about(host)
        .label(Site::option(&option), "pinned here")
        .help(paste::help(
            &format!("{advice}. This leaves the name to the cluster"),
            &[line],
        ));
    Some(member.label(finding, format!("connects to {host}")))
}
