//! Whether several copies of a unit can run at once.

use super::{DataKind, Member, Server, Split, once_only};
use crate::node::RunsOnce;
use crate::node::units::Relation;

#[derive(Clone, Debug, PartialEq)]
pub enum Copies {
    Several,
    /// Nothing speaks against several, and nothing for them.
    NotKnown,
    /// With the reason.
    One(String),
}

impl Split<'_> {
    pub fn copies_of(&self, member: &Member) -> Copies {
        let is_step = member.unit.is_oneshot()
            || ["-setup", "-init"]
                .iter()
                .any(|it| member.name.ends_with(it));
        if member.facts.overrules_evidence() {
            Copies::Several
        } else if let Some(reason) = self.why_once(member) {
            Copies::One(reason)
        } else if is_step {
            Copies::One("it is a step that ends, and no daemon".into())
        } else if member.facts.runs_once == Some(RunsOnce::No) {
            Copies::Several
        } else if let Some(directory) = member.footprint.state().first()
            && !has_server(self, member, |_| true)
        {
            Copies::One(format!(
                "it keeps state in {directory} and uses no server for its data, so it may be its own database"
            ))
        } else {
            Copies::NotKnown
        }
    }

    /// Whether a new copy must wait for the end of the old one. What may be a database counts only
    /// if both copies would have the same files.
    pub fn forbids_overlap(&self, member: &Member) -> bool {
        let lasts = |path: &String| {
            let mut pods = member.pods.iter();
            pods.any(|pod| self.lasts(path, pod) || self.has_volume_in(path, pod))
        };
        let data = self.own_data(member);
        self.why_once(member).is_some() || data.is_some_and(|it| it.directories.iter().any(lasts))
    }

    /// The reason that a fact or the unit's definition gives, with no guess about its files.
    fn why_once(&self, member: &Member) -> Option<String> {
        if member.facts.overrules_evidence() {
            None
        } else if let Some(reason) = member.facts.why_once() {
            Some(reason.into())
        } else if let Some(server) = Server::of(member.unit) {
            let holds = if server.stores_data() {
                "data"
            } else {
                "queue"
            };
            Some(format!(
                "it is a server that others share, and each copy would have its own {holds}"
            ))
        } else if let Some(chore) = once_only(self.units, member) {
            Some(chore.to_string())
        } else if leads_workers(self, member) {
            Some("its workers report to it".into())
        } else {
            let is_in_sqlite = self.own_data(member)?.kind == DataKind::Sqlite;
            is_in_sqlite.then(|| {
                "it keeps its records in SQLite, whose locks do not hold between hosts".into()
            })
        }
    }
}

/// The user as whom it does its work.
pub fn user_of(member: &Member) -> Option<String> {
    member.facts.user.clone().or(member.unit.value("User"))
}

/// Whether a unit of the application depends on a data server that fits, or names one.
pub fn has_server(split: &Split, member: &Member, fits: fn(&Server) -> bool) -> bool {
    let fits = |server: &Server| server.stores_data() && fits(server);
    let servers: Vec<_> = split
        .members
        .iter()
        .filter(|it| Server::of(it.unit).is_some_and(fits))
        .collect();
    let is_client = |client: &Member| {
        let needed = split.units.dependencies_of(
            client.unit,
            &[Relation::Requires, Relation::Wants, Relation::After],
        );
        let is_needed = |server: &&Member| needed.iter().any(|it| it.name == server.unit.name);
        servers
            .iter()
            .any(|server| is_needed(server) || calls(client, server))
            || Server::all().any(|it| fits(it) && client.footprint.reaches_remotely(it))
    };
    // Such a unit names its server only in the files of its application.
    let mut relatives = split
        .members
        .iter()
        .filter(|it| it.application() == member.application());
    (member.facts.runs_applications && !servers.is_empty()) || relatives.any(is_client)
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
