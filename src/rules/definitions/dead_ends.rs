//! What a unit counts on, and no pod may have: a port of `localhost`, a unit that stays on the machine,
//! or the source of a bind.

use std::collections::BTreeMap;

use super::paste;
use crate::analysis::{Member, Resource, Server, Split, Use, is_below};
use crate::finding::{Code, Finding, Severity};
use crate::node::units::Relation;
use crate::node::{Placement, System, pod_roles};

pub fn check(split: &Split, system: &System, member: &Member) -> Vec<Finding> {
    let mut ports = BTreeMap::new();
    for used in &member.footprint.uses {
        if let Resource::Port(port) = used.resource {
            ports.entry(port).or_insert(used);
        }
    }
    let ports = ports.into_iter();
    let found = ports.filter_map(|(port, used)| loopback(split, member, port, used));
    let found = found.chain(requirements(split, member));
    found.chain(bind_source(system, member)).collect()
}

fn is_on_machine(member: &Member) -> bool {
    member.pods.is_empty() && member.placement != Placement::External
}

fn loopback(split: &Split, client: &Member, port: u16, used: &Use) -> Option<Finding> {
    let connects = format!(
        "`{}` {} connects to {} (from {})",
        client.name,
        client.in_pods(),
        used.resource,
        used.source
    );
    let servers: Vec<_> = split.servers_at(port).collect();
    let finding = match servers.first() {
        None => unknown_server(split, client, port, connects)?,
        Some(_) if servers.iter().any(|it| !is_on_machine(it)) => return None,
        Some(server) => {
            let message = format!(
                "{connects}, which `{}` serves on the machine and in no pod",
                server.name
            );
            Finding::warning(Code::LoopbackAcrossPods, client.name, message)
                .help("run that server in the cluster some other way, and name its address in place of `localhost`")
        }
    };
    Some(client.label(
        finding.about(port.to_string()),
        format!("uses {}", used.resource),
    ))
}

/// A daemon that does not tell its ports may be the server. That matters if it has left the pod.
fn unknown_server(split: &Split, client: &Member, port: u16, connects: String) -> Option<Finding> {
    let is_silent = |it: &&Member| it.endpoints().is_empty();
    let is_served = split.served.keys().any(|it| it.port == port);
    // The address may be the unit's own, and a common server would be known by its name.
    if is_served || Server::at(port).is_some() || is_silent(&client) && !client.facts.serves_web {
        return None;
    }
    let daemons = split.members.iter().filter(|it| {
        let is_own = it.placement != Placement::Platform && it.name != client.name;
        is_own && !it.is_job && !it.unit.masked && it.unit.has_command()
    });
    let (near, far): (Vec<_>, Vec<_>) = daemons.partition(|it| client.pods.is_subset(&it.pods));
    let far = far.into_iter().filter(|it| match it.pods.is_empty() {
        true => is_silent(it) && it.facts.for_machine.is_none(),
        false => is_silent(it) || client.facts.serves_web,
    });
    let suspect = far.min_by_key(|it| (it.pods.is_empty(), !is_silent(it), it.rank()))?;
    let severity = match near.iter().any(is_silent) {
        true => Severity::Note,
        false => Severity::Warning,
    };
    let message = format!(
        "{connects}, where no unit of its pod is known to listen; `{}` {} may be the server",
        suspect.name,
        suspect.in_pods()
    );
    let ports = pod_roles(&["facts", suspect.name, "ports"]);
    let line = paste::definition(&ports, &format!("[ {port} ]"));
    let help = paste::help(
        "say which unit listens there, and `split` adds a bridge",
        &[line],
    );
    Some(Finding::new(severity, Code::LoopbackAcrossPods, client.name, message).help(help))
}

fn requirements(split: &Split, member: &Member) -> Vec<Finding> {
    // A container requires its engine, and the units that make its networks.
    if member.facts.container.is_some() {
        return Vec::new();
    }
    let required = split
        .units
        .dependencies_of(member.unit, &[Relation::Requires]);
    let required = required.into_iter().filter_map(|it| split.member(it));
    let report = |other: &Member| {
        let message = format!(
            "`{}` {} requires `{}`, which runs on the machine and in no pod",
            member.name,
            member.in_pods(),
            other.name
        );
        let finding = Finding::warning(Code::NeedsMachine, member.name, message)
            .about(other.name)
            .help("it starts without that unit, so give it what that unit provided some other way");
        member.label(finding, format!("requires `{}`", other.name))
    };
    required
        .filter(|it| is_on_machine(it))
        .map(report)
        .collect()
}

/// The machine has such files at both ends of the bind, and a pod only at its target.
fn bind_source(system: &System, member: &Member) -> Option<Finding> {
    let (path, mount) = member.footprint.used_paths().find_map(|(path, _)| {
        let mut mounts = system.mounts.iter();
        let mount = mounts.find(|it| it.source.as_ref().is_some_and(|it| is_below(it, path)));
        Some((path, mount?))
    })?;
    let message = format!(
        "`{}` {} names {path}, which holds the files of {} only on the machine",
        member.name,
        member.in_pods(),
        mount.path
    );
    let finding = Finding::warning(Code::NeedsMachine, member.name, message)
        .about(path)
        .help(format!(
            "name {} instead. Until then, a backup of {path} misses those files",
            mount.path
        ));
    Some(member.label(finding, format!("names {path}")))
}
