//! `exposed-database`: the sources that are meant for a web server also reach a database.

use super::paste;
use crate::analysis::{Member, Resource, Server, Split};
use crate::finding::{Code, Finding, Site};
use crate::node::{Ingress, Port, Sources};

const SERVED: [&str; 3] = ["fediversity", "k8s", "served"];

pub fn check(split: &Split) -> Vec<Finding> {
    let served = &split.node.k8s.served;
    let mut findings = Vec::new();
    for member in split.placed() {
        for number in database_ports(member) {
            let port = Port::tcp(number);
            let mut names = served.ports.iter().filter(|(name, it)| {
                let is_open = admits_others(served.sources_of(&it.pod, name));
                member.pods.contains(it.pod.as_str()) && it.plain() == port && is_open
            });
            let mut roles = member
                .pods
                .iter()
                .filter_map(|pod| split.node.roles.get(*pod));
            if let Some((name, served_port)) = names.next() {
                let option = [&SERVED[..], &["ports", name, "sources"]].concat();
                let line = match served_port.sources {
                    Some(_) => paste::forced(&option, "{ }"),
                    None => paste::definition(&option, "{ }"),
                };
                let help = paste::help("admit only the node's own pods to this port", &[line]);
                findings.push(
                    report(
                        member,
                        number,
                        served.sources_of(&served_port.pod, name),
                        &option[..5],
                    )
                    .help(help),
                );
            } else if admits_others(&served.sources)
                && roles.any(|role| role.ports.values().any(|it| *it == port))
            {
                let option = [&SERVED[..], &["sources"]].concat();
                findings.push(
                    report(member, number, &served.sources, &option).help(help_for_role(split)),
                );
            } else {
                findings.extend(through_ingress(split, member, number));
            }
        }
    }
    findings
}

/// An entry of `ingress` opens its port to the proxy, and by default to anyone.
fn through_ingress(split: &Split, member: &Member, number: u16) -> Option<Finding> {
    let k8s = &split.node.k8s;
    let leads_here = |ingress: &Ingress| {
        member.pods.contains(ingress.answering_pod(k8s))
            && ingress.port_in(split.node) == Some(Port::tcp(number))
    };
    let mut entries = k8s.ingress.iter();
    let (name, ingress) =
        entries.find(|(_, it)| leads_here(it) && admits_others(&it.admitted(k8s)))?;
    let option = ["fediversity", "k8s", "ingress", name];
    let line = paste::forced(&[&option[..], &["sources"]].concat(), "{ }");
    let help = paste::help(
        "a database speaks no HTTP, so remove the entry; or admit no one through it",
        &[line],
    );
    Some(report(member, number, &ingress.admitted(k8s), &option).help(help))
}

/// The ports of a database that is known by its unit's name, or by its usual port.
fn database_ports(member: &Member) -> Vec<u16> {
    let is_database = |server: Option<&Server>| server.is_some_and(|it| it.stores_data());
    let is_known = is_database(Server::of(member.unit));
    let ports = member
        .footprint
        .provides
        .iter()
        .filter_map(|resource| match resource {
            Resource::Port(port) => Some(*port),
            Resource::Path(_) => None,
        });
    // Other programs take a number such as 8086 or 9200 too.
    let is_distinctive = |port: u16| !(8000..10_000).contains(&port);
    ports
        .filter(|&port| is_known || (is_distinctive(port) && is_database(Server::at(port))))
        .collect()
}

fn admits_others(sources: &Sources) -> bool {
    // A node that is named is a client which the operator chose.
    !sources.cidrs.is_empty() || !sources.namespaces.is_empty()
}

fn report(member: &Member, port: u16, sources: &Sources, option: &[&str]) -> Finding {
    let namespaces = sources
        .namespaces
        .iter()
        .map(|name| format!("the namespace `{name}`"));
    let admitted: Vec<_> = sources.cidrs.iter().cloned().chain(namespaces).collect();
    let message = format!(
        "the database `{}` {} serves port {port}, which admits {}",
        member.name,
        member.in_pods(),
        admitted.join(" and ")
    );
    let finding = Finding::warning(Code::ExposedDatabase, member.name, message)
        .about(port.to_string())
        .label(Site::option(option), "open to sources outside the node");
    member.label(finding, "is a database")
}

/// The ports of a role have no sources of their own, so the node's move to the main pod's ports.
fn help_for_role(split: &Split) -> String {
    let served = &split.node.k8s.served;
    let at = |below: &[&str], value: &str| paste::forced(&[&SERVED[..], below].concat(), value);
    let mut lines = vec![
        at(&["sources", "cidrs"], "[ ]"),
        at(&["sources", "namespaces"], "[ ]"),
    ];
    let sources = serde_json::to_value(&served.sources).expect("sources are plain data");
    for (name, _) in served
        .ports
        .iter()
        .filter(|(_, port)| port.sources.is_none())
    {
        lines.push(at(&["ports", name, "sources"], &paste::data(&sources)));
    }
    paste::help(
        "`served.sources` reach the ports of every role: move the database to the main pod, or admit them to the main pod's ports alone",
        &lines,
    )
}
