//! Which units may run in several pods at once.

use std::str::FromStr;

use crate::analysis::{Member, Server, Split, machine_need, once_only};
use crate::node::{List, Placement};

/// One `--scale UNIT=N`.
#[derive(Clone, Debug)]
pub struct Scale {
    pub unit: String,
    pub replicas: u32,
}

impl FromStr for Scale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (unit, count) = text
            .rsplit_once('=')
            .ok_or("write UNIT=N, such as `app-worker=2`")?;
        let replicas = count.parse::<i32>().ok().filter(|&count| count > 0);
        Ok(Self {
            unit: unit.strip_suffix(".service").unwrap_or(unit).into(),
            replicas: replicas
                .ok_or("N is a number of pods, from 1 on")?
                .unsigned_abs(),
        })
    }
}

/// Why `member` cannot have `replicas` pods of its own.
pub fn obstacle(split: &Split, member: &Member, replicas: u32) -> Option<String> {
    match member.placement {
        Placement::Platform => return Some("it is a part of NixOS itself".into()),
        Placement::Service(role) | Placement::Listed(List::Role(role)) => {
            return Some(format!(
                "the node's own modules have put it into the role `{role}`; set its `replicas` there"
            ));
        }
        Placement::Listed(list) => {
            return Some(format!(
                "the node's own modules have it in `{list}`; remove it there"
            ));
        }
        Placement::Unclassified => {}
    }
    if let Some(reason) = machine_need(split.node, member) {
        return Some(format!("it needs a machine, because {reason}"));
    }
    let reason = why_once(split, member).filter(|_| replicas > 1)?;
    Some(format!("{reason}, so it must run once"))
}

fn why_once(split: &Split, member: &Member) -> Option<String> {
    let directory = member.footprint.state().pop_first();
    if let Some(server) = Server::of(member.unit) {
        let holds = if server.stores_data { "data" } else { "queue" };
        Some(format!(
            "it is a server that others share, and each copy would have its own {holds}"
        ))
    } else if let Some(chore) = once_only(split.units, member) {
        Some(chore.to_string())
    } else if member.unit.is_oneshot()
        || member.name.ends_with("-setup")
        || member.name.ends_with("-init")
    {
        Some("it is a step that ends, and no daemon".into())
    } else if leads_workers(split, member) {
        Some("its workers report to it".into())
    } else if member.footprint.uses_sqlite {
        Some("it keeps its records in SQLite, whose locks do not hold between hosts".into())
    } else if is_pool(member) || has_server(split, member, |_| true) {
        // The processes of a pool already share their files with each other.
        None
    } else {
        directory.map(|it| format!("it keeps state in {it} and uses no server for its data, so it may be its own database"))
    }
}

pub fn is_pool(member: &Member) -> bool {
    member.name.starts_with("phpfpm-")
}

/// Whether a unit of the application depends on a data server that fits, or names one.
pub fn has_server(split: &Split, member: &Member, fits: fn(&Server) -> bool) -> bool {
    let fits = |server: &Server| server.stores_data && fits(server);
    let servers: Vec<_> = split
        .members
        .iter()
        .filter(|it| Server::of(it.unit).is_some_and(fits))
        .collect();
    let is_client = |client: &Member| {
        let needed = split
            .units
            .dependencies_of(client.unit, &["Requires", "Wants", "After"]);
        let is_needed = |server: &&Member| needed.iter().any(|it| it.name == server.unit.name);
        servers
            .iter()
            .any(|server| is_needed(server) || calls(client, server))
            || Server::all().any(|it| fits(it) && client.footprint.reaches_remotely(it))
    };
    // A pool names its server only in the files of its application.
    let mut relatives = split
        .members
        .iter()
        .filter(|it| it.application() == member.application());
    (is_pool(member) && !servers.is_empty()) || relatives.any(is_client)
}

/// Whether `client` names a port or a path that `server` provides.
fn calls(client: &Member, server: &Member) -> bool {
    let mut used = client
        .footprint
        .uses
        .iter()
        .flat_map(|it| it.resource.and_wider());
    used.any(|it| server.footprint.provides.contains(&it))
}

/// The units `app-worker-…` report to `app`, and each must reach the same process.
fn leads_workers(split: &Split, member: &Member) -> bool {
    let prefix = format!("{}-worker", member.name);
    let mut workers = split
        .members
        .iter()
        .filter(|it| it.name.starts_with(&prefix));
    workers.any(|worker| {
        let mut used = worker.footprint.uses.iter().map(|it| &it.resource);
        used.any(|it| it.path().is_none() && member.footprint.provides.contains(it))
    })
}

/// Each daemon and timed job of the node, with what keeps it from scaling.
pub fn proposals(split: &Split) -> Vec<(String, Option<String>)> {
    let is_enabled = |member: &&Member| {
        let service = split.node.systemd_services.get(member.name);
        service.is_some_and(|it| it.enable) && member.unit.has_command()
    };
    let members = split.members.iter().filter(is_enabled);
    let own = members.filter(|it| it.placement != Placement::Platform);
    let mut rows: Vec<_> = own
        .map(|it| (it.name.to_owned(), obstacle(split, it, 2)))
        .collect();
    rows.sort_by_key(|(_, obstacle)| obstacle.is_some());
    rows
}
