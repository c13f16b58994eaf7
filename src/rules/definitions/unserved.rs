//! `unserved-port`: no connection from another pod, or from outside, reaches a server.

use std::collections::{BTreeMap, BTreeSet};

use super::{listening, paste};
use crate::analysis::{Link, Member, Resource, Server, Split, Via};
use crate::finding::{Code, Finding, Site};
use crate::node::{MAIN, OpenPorts, Port, Protocol, Runtime, System, k8s, pod_roles};

/// How the names of the interfaces begin that lead to the machine itself, or to its containers.
const LOCAL_INTERFACES: [&str; 6] = ["br-", "cni", "docker", "lo", "podman", "virbr"];

/// Who could reach a port on the machine, with the reason to think so.
enum Audience {
    Usual(String),
    /// Only the peers of one interface, such as a VPN's. The node's `sources` would admit others.
    Private(String),
}

pub fn check(split: &Split, system: &System, members: &[&Member], links: &[Link]) -> Vec<Finding> {
    let mut servers = BTreeMap::<Port, Vec<&Member>>::new();
    for &member in members {
        for resource in &member.footprint.provides {
            if let Resource::Port(port) = resource {
                servers.entry(Port::tcp(*port)).or_default().push(member);
            }
        }
    }
    let mut findings: Vec<_> = servers
        .iter()
        .flat_map(|(&port, servers)| on_loopback(split, port, servers))
        .collect();

    let mut unserved = BTreeMap::new();
    for (port, audience) in meant_for_others(split, members) {
        let server = server_at(split, system, members, port, servers.get(&port));
        unserved.extend(server.map(|server| (port, (server, audience))));
    }
    for link in links {
        if let (
            Via::Network {
                host,
                port: Some(port),
            },
            Some(to),
        ) = (&link.via, link.to)
            && !is_served(split, Port::tcp(*port), to)
        {
            let reason = format!("`{}` connects to {host}:{port}", link.from.name);
            unserved.insert(Port::tcp(*port), (to, Audience::Usual(reason)));
        }
    }
    let reports = unserved
        .iter()
        .map(|(&port, (server, audience))| report(split, port, server, audience));
    findings.extend(reports);
    findings
}

fn is_served(split: &Split, port: Port, member: &Member) -> bool {
    split
        .served
        .get(&port)
        .is_some_and(|pods| !pods.is_disjoint(&member.pods))
}

/// The ports that other machines could reach on the machine.
fn meant_for_others(split: &Split, members: &[&Member]) -> BTreeMap<Port, Audience> {
    let firewall = &split.node.firewall;
    let stated = members.iter().flat_map(|member| {
        let footprint = &member.footprint;
        let ports = footprint
            .listeners
            .iter()
            .filter_map(|listener| listener.port);
        ports.filter(move |&port| footprint.hosts_at(port).iter().any(|it| !it.is_loopback()))
    });
    let opened = |open: &OpenPorts| {
        let udp = open.udp.iter().map(|&port| Port {
            port,
            protocol: Protocol::Udp,
        });
        let in_ranges = stated.clone().map(Port::tcp).filter(|&it| open.contain(it));
        let tcp = open.tcp.iter().copied().map(Port::tcp);
        tcp.chain(udp).chain(in_ranges).collect::<Vec<_>>()
    };
    // With no firewall before it, a server that a unit calls at localhost is taken to be for that unit.
    let uses = members.iter().flat_map(|member| &member.footprint.uses);
    let used: BTreeSet<_> = uses.map(|used| &used.resource).collect();
    let is_for_others =
        |port: &u16| !used.contains(&Resource::Port(*port)) && Server::at(*port).is_none();
    let has_web = members
        .iter()
        .any(|it| it.facts.serves_web && it.footprint.listeners.is_empty());
    let web = [80, 443].into_iter().filter(|_| has_web);
    let unguarded = stated.clone().filter(is_for_others).chain(web);
    let unguarded: Vec<_> = unguarded.map(Port::tcp).collect();

    // A wider audience replaces a narrower one. A served port may be that of a pod which its server has left.
    let served = split.node.k8s.served.plain_ports().into_values();
    let elsewhere = || Audience::Usual("`served.ports` has it for another pod".into());
    let mut ports: BTreeMap<_, _> = served.map(|it| (it, elsewhere())).collect();
    let mut add = |found: &[Port], audience: fn(String) -> Audience, reason: String| {
        ports.extend(found.iter().map(|&port| (port, audience(reason.clone()))));
    };
    if firewall.enable {
        let leads_outside =
            |name: &&String| !LOCAL_INTERFACES.iter().any(|it| name.starts_with(it));
        for name in firewall.trusted_interfaces.iter().filter(leads_outside) {
            add(
                &unguarded,
                Audience::Private,
                format!("the firewall trusts the interface `{name}`"),
            );
        }
        for (name, open) in firewall.interfaces.iter().filter(|it| leads_outside(&it.0)) {
            let reason = format!("the firewall is open for it at the interface `{name}`");
            add(&opened(open), Audience::Private, reason);
        }
        add(
            &opened(&firewall.everywhere),
            Audience::Usual,
            "the firewall is open for it".into(),
        );
    } else {
        add(
            &unguarded,
            Audience::Usual,
            "the node has no firewall".into(),
        );
    }
    let containers = members.iter().filter_map(|it| it.facts.container.as_ref());
    let published = containers
        .flat_map(|it| &it.ports)
        .filter(|it| it.is_public);
    let published: Vec<_> = published
        .map(|it| Port {
            port: it.outer,
            ..it.inner
        })
        .collect();
    add(
        &published,
        Audience::Usual,
        "its container publishes it".into(),
    );
    ports
}

/// The unit that listens at `port`, unless a Service leads to it. `stated` say so themselves.
fn server_at<'a>(
    split: &Split,
    system: &System,
    members: &[&'a Member<'a>],
    port: Port,
    stated: Option<&Vec<&'a Member<'a>>>,
) -> Option<&'a Member<'a>> {
    let is_for_others = |member: &&Member| {
        let hosts = member.footprint.hosts_at(port.port);
        hosts.is_empty() || hosts.iter().any(|it| !it.is_loopback())
    };
    let daemons = || members.iter().copied().filter(|it| !it.unit.is_oneshot());
    let has_no_address =
        |it: &&Member| it.footprint.listeners.is_empty() && it.footprint.sockets.is_empty();
    let openers: Vec<_> = system
        .opened_ports
        .iter()
        .filter(|it| it.port == port)
        .collect();
    let is_web = port.protocol == Protocol::Tcp && [80, 443].contains(&port.port);
    let web_server = daemons().find(|it| is_web && it.facts.serves_web);

    let names_it = |it: &&Member| {
        let mut published = it.facts.container.iter().flat_map(|it| &it.ports);
        it.footprint.bare_numbers.contains(&port.port)
            || it.footprint.ports().any(|it| it == port.port) && is_for_others(it)
            || published.any(|it| it.outer == port.port)
    };
    let is_of_machine = split
        .servers_at(port.port)
        .any(|it| !members.iter().any(|own| own.name == it.name));

    let may_answer = |it: &&Member| {
        is_served(split, port, it)
            && (has_no_address(it)
                || names_it(it)
                || split.node.roles.is_empty()
                || it.facts.serves_web
                || port.protocol == Protocol::Udp)
    };

    let candidates: Vec<_> = if let Some(stated) = stated {
        stated.iter().copied().filter(is_for_others).collect()
    } else if is_of_machine || daemons().any(|it| may_answer(&it)) {
        Vec::new()
    } else if !openers.is_empty() {
        // A module of NixOS opens the port for the daemon that it defines.
        let is_of_opener = |member: &&Member| {
            let service = split.node.systemd_services.get(member.name);
            service.is_some_and(|it| openers.iter().any(|opener| it.files.contains(&opener.file)))
        };
        daemons().filter(is_of_opener).collect()
    } else if daemons().any(|it| names_it(&it)) {
        daemons().filter(names_it).collect()
    } else if let Some(server) = web_server {
        [server].into_iter().filter(has_no_address).collect()
    } else if port.protocol == Protocol::Tcp {
        daemons()
            .filter(has_no_address)
            .filter(|it| Server::of(it.unit).is_none())
            .collect()
    } else {
        Vec::new()
    };
    let is_reached = candidates
        .iter()
        .any(|member| is_served(split, port, member));
    let server = candidates
        .into_iter()
        .min_by_key(|it| (!it.pods.contains(MAIN), it.rank()));
    server.filter(|_| !is_reached)
}

fn report(split: &Split, port: Port, server: &Member, audience: &Audience) -> Finding {
    let (Audience::Usual(reason) | Audience::Private(reason)) = audience;
    let is_private = matches!(audience, Audience::Private(_));
    let (number, protocol) = (port.port, port.protocol.as_str());
    let is_stated = server.footprint.provides.contains(&Resource::Port(number));
    let message = format!(
        "`{}` {} {} {protocol} port {number} and {reason}, but no Service leads to that port",
        server.name,
        server.in_pods(),
        if is_stated {
            "serves"
        } else {
            "seems to serve"
        },
    );
    let pod = server.placement.pod().unwrap_or(MAIN);
    // A role keeps the Service that it has. Any other port is the node's, whichever pod listens.
    let of_role = split.node.roles.get(pod).filter(|it| !it.ports.is_empty());
    let (mut option, mut taken) = match of_role {
        Some(_) => (
            pod_roles(&["roles", pod, "ports"]),
            split.node.ports_of(pod),
        ),
        None => (k8s(&["served", "ports"]), split.node.ports_of(pod)),
    };
    taken.extend(split.node.k8s.served.plain_ports());
    let usual = [(22, "ssh"), (80, "http"), (443, "https")].into_iter();
    let mut usual = usual.filter(|(at, name)| Port::tcp(*at) == port && !taken.contains_key(*name));
    let name = usual.next().map_or(
        format!("{}-{number}", protocol.to_lowercase()),
        |(_, name)| name.to_owned(),
    );
    option.push(&name);

    let mut value = format!("port = {number}; ");
    if port.protocol == Protocol::Udp {
        value += "protocol = \"UDP\"; ";
    }
    if of_role.is_none() && pod != MAIN {
        value += &format!("pod = {}; ", paste::string(pod));
    }
    if of_role.is_none()
        && (is_private || Server::of(server.unit).is_some_and(|it| it.stores_data()))
    {
        value += "sources = { }; ";
    }
    let mut lines = vec![paste::definition(&option, &format!("{{ {value}}}"))];
    let mut served = split.node.k8s.served.ports.iter();
    if let Some((name, _)) = served.find(|(_, it)| it.plain() == port) {
        let option = k8s(&["served", "ports", name, "pod"]);
        lines = vec![paste::forced(&option, &paste::string(pod))];
    }
    // The machine's own firewall stays as it is, unless a pod has it too.
    if !split.node.firewall.opens(port) && split.node.k8s.runtime_of(pod) == Runtime::Systemd {
        let open = format!("allowed{protocol}Ports");
        lines.push(paste::definition(
            &["networking", "firewall", &open],
            &format!("[ {number} ]"),
        ));
    }
    let advice =
        "add the port to its pod's Service; `served.sources` says who outside the node may connect";
    let finding = Finding::warning(Code::UnservedPort, server.name, message);
    let mut finding = finding
        .mended_by_lines(advice, lines)
        .about(port_text(port));
    // The port of a role has no sources of its own, so only a person can tell whether it may be served.
    if is_private && of_role.is_some() {
        finding.remedies.clear();
    }
    server.label(finding, format!("nothing reaches its port {number}"))
}

/// `53` for TCP, and `53/udp` for UDP.
fn port_text(Port { port, protocol }: Port) -> String {
    match protocol {
        Protocol::Tcp => port.to_string(),
        Protocol::Udp => format!("{port}/udp"),
    }
}

/// A finding for each pod whose Service has `port`, and whose servers bind it to loopback alone.
fn on_loopback(split: &Split, port: Port, servers: &[&Member]) -> Vec<Finding> {
    let number = port.port;
    let is_closed = |member: &&&Member| {
        let hosts = member.footprint.hosts_at(number);
        !hosts.is_empty() && hosts.iter().all(|it| it.is_loopback())
    };
    let report = |pod: &&str| {
        let in_pod = || servers.iter().filter(|member| member.pods.contains(pod));
        let server = in_pod()
            .min_by_key(|it| it.rank())
            .filter(|_| in_pod().all(|it| is_closed(&it)))?;
        let hosts = server.footprint.hosts_at(number);
        let message = format!(
            "`{}` {} binds port {number} to {} only (from {}), so the Service cannot reach it",
            server.name,
            server.in_pods(),
            hosts[0].host,
            hosts[0].source
        );
        let finding = Finding::warning(Code::UnservedPort, server.name, message);
        let finding = listening::add_help(finding, server, &hosts).about(number.to_string());
        let ports = match split.node.roles.get(*pod).filter(|it| !it.ports.is_empty()) {
            None => Site::option(&k8s(&["served", "ports"])),
            Some(_) => Site::option(&pod_roles(&["roles", pod, "ports"])),
        };
        Some(
            server
                .label(finding, "listens at the loopback address")
                .label(ports, format!("has port {number}")),
        )
    };
    split
        .served
        .get(&port)
        .into_iter()
        .flatten()
        .filter_map(report)
        .collect()
}
