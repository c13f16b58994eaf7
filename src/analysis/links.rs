//! What a unit needs from a pod in which it does not run itself.

use std::collections::BTreeSet;

use super::split::{Member, Split};
use super::{Endpoint, Resource, Server, UnitPart, Use};
use crate::node::units::Relation;
use crate::node::{MAIN, Placement, Port, Runtime, Volume};

pub const TMP: &str = "/tmp";

/// The dependencies that fail, or lose their meaning, where the other unit does not run.
pub const BINDINGS: [Relation; 3] = [
    Relation::BindsTo,
    Relation::Requisite,
    Relation::JoinsNamespaceOf,
];

#[derive(Clone, Debug)]
pub enum Via<'a> {
    /// One of [`BINDINGS`].
    Binding(Relation),
    /// A path or a loopback port. `provided` is the port, or the directory that holds the path.
    Local { used: &'a Use, provided: Resource },
    /// The unit is ordered after a server that nothing shows to be reachable from another pod.
    Unseen(&'static Server),
    /// A connection to the Service of the other pod.
    Network { host: &'a str, port: Option<u16> },
    /// The bridge of this name carries a socket or a port that the unit needs.
    Bridge(&'a str),
    /// A dependency that becomes a wait for the other pod.
    Requirement,
}

pub struct Link<'a> {
    pub from: &'a Member<'a>,
    /// Unknown where only the ports of a pod tell who serves.
    pub to: Option<&'a Member<'a>>,
    pub pod: &'a str,
    pub via: Via<'a>,
}

impl<'a> Link<'a> {
    fn new(from: &'a Member, to: &'a Member, via: Via<'a>) -> Self {
        let pod = to.placement.pod().unwrap_or(MAIN);
        let to = Some(to);
        Self { from, to, pod, via }
    }

    fn leads_to(&self, other: &Member) -> bool {
        self.to.is_some_and(|to| to.name == other.name)
    }
}

impl Split<'_> {
    pub fn links(&self) -> Vec<Link<'_>> {
        self.placed().flat_map(|from| self.links_of(from)).collect()
    }

    pub fn links_of<'a>(&'a self, from: &'a Member) -> Vec<Link<'a>> {
        let mut links = Vec::new();
        let (mut reported, mut bridges) = (BTreeSet::new(), BTreeSet::new());
        let uses = from.footprint.uses.iter();
        for link in uses.filter_map(|used| self.local_link(from, used)) {
            let is_new = match &link.via {
                Via::Local { provided, .. } => reported.insert(provided.clone()),
                Via::Bridge(name) => bridges.insert(*name),
                _ => true,
            };
            links.extend(is_new.then_some(link));
        }
        if !self.prepares_pods(from) {
            links.extend(self.network_links(from));
        }
        let mut add_new = |to: &'a Member, via| {
            if matches!(via, Via::Binding(_)) || !links.iter().any(|link| link.leads_to(to)) {
                links.push(Link::new(from, to, via));
            }
        };
        for key in BINDINGS {
            for to in self.elsewhere(from, &[key]) {
                if key != Relation::JoinsNamespaceOf || !self.share_tmp(from, to) {
                    add_new(to, Via::Binding(key));
                }
            }
        }
        for to in self.elsewhere(
            from,
            &[Relation::Requires, Relation::Wants, Relation::After],
        ) {
            let is_unreachable = |server: &&Server| {
                server.stores_data()
                    && !to.footprint.is_open()
                    && !from.footprint.reaches_remotely(server)
            };
            if let Some(server) = Server::of(to.unit).filter(is_unreachable)
                && !self.sibling_names(from, to)
            {
                let bridge = self.bridge_between(from, to, |_| true);
                add_new(to, bridge.map_or(Via::Unseen(server), Via::Bridge));
            }
        }
        for to in self.elsewhere(from, &[Relation::Requires]) {
            add_new(to, Via::Requirement);
        }
        links
    }

    /// Whether another program of the application shows how it reaches `server`. If `from` is configured
    /// by variables in its unit, it would show that too.
    fn sibling_names(&self, from: &Member, server: &Member) -> bool {
        let variables = from.unit.environment();
        let is_used = |provided: &Resource| {
            self.used_by_application
                .contains(&(from.application(), provided.clone()))
        };
        variables
            .values()
            .any(|value| !value.starts_with("/nix/store/"))
            && from.unit.values("EnvironmentFile").is_empty()
            && server.footprint.provides.iter().any(is_used)
    }

    /// The dependencies of `from` that some pod of `from` does not run.
    fn elsewhere<'a>(&'a self, from: &Member, keys: &[Relation]) -> Vec<&'a Member<'a>> {
        let units = self.units.dependencies_of(from.unit, keys);
        let mut members: Vec<_> = units.iter().filter_map(|unit| self.member(unit)).collect();
        let is_skipped = |to: &Member| to.placement == Placement::External && to.unit.is_oneshot();
        members.retain(|to| !from.pods.is_subset(&to.pods) && !is_skipped(to));
        members.sort_by_key(|to| to.name);
        members.dedup_by_key(|to| to.name);
        members
    }

    fn local_link<'a>(&'a self, from: &'a Member, used: &'a Use) -> Option<Link<'a>> {
        let Some((provided, providers)) = self.providers.likely(&used.resource) else {
            let Resource::Port(port) = used.resource else {
                return None;
            };
            let pod = self.only_pod_with(port, from)?;
            let provided = used.resource.clone();
            let via = Via::Local { used, provided };
            return Some(Link {
                from,
                to: None,
                pod,
                via,
            });
        };
        if from.pods.is_subset(&providers.pods) {
            return None;
        }
        let keys = [&Relation::PULLS[..], &[Relation::After]].concat();
        let mut needed = self.elsewhere(from, &keys).into_iter();
        let needed = needed.find(|to| to.footprint.provides.contains(&provided));
        let mut candidates = providers.members.iter().map(|&at| &self.members[at]);
        let to = needed.or_else(|| candidates.find(|to| !from.pods.is_subset(&to.pods)))?;
        let is_inherited = matches!(
            used.source,
            UnitPart::Variable(_) | UnitPart::Configuration(_) | UnitPart::File { .. }
        );
        let only_inherits = is_inherited && self.prepares_pods(from) && needed.is_none();
        let endpoints = to.endpoints_for(&used.resource);
        // A step that runs on its login only looks whether the server has files.
        if to.placement == Placement::External
            && endpoints.is_empty()
            && from.name.starts_with(to.name)
        {
            return None;
        }
        let bridge = self.bridge_between(from, to, |it| endpoints.contains(it));
        if let Some(bridge) = bridge.filter(|_| !endpoints.is_empty()) {
            return Some(Link::new(from, to, Via::Bridge(bridge)));
        }
        let is_mended = self.is_mounted(from, to, &used.resource);
        (!only_inherits && !is_mended).then(|| Link::new(from, to, Via::Local { used, provided }))
    }

    /// Whether one volume is the `/tmp` of both. systemd would give a unit a private part of it.
    fn share_tmp(&self, one: &Member, other: &Member) -> bool {
        let pods = || one.pods.iter().chain(other.pods.iter()).copied();
        let is_tmp = |volume: &Volume| volume.path == TMP && pods().all(|pod| volume.is_in(pod));
        self.node.k8s.volumes.values().any(is_tmp) && !self.hides_tmp(one) && !self.hides_tmp(other)
    }

    /// Whether systemd gives the unit a `/tmp` of its own in some pod.
    pub fn hides_tmp(&self, member: &Member) -> bool {
        let boots = |pod: &&str| self.node.k8s.runtime_of(pod) == Runtime::Systemd;
        member.unit.is_on("PrivateTmp") && member.pods.iter().any(boots)
    }

    /// Whether a volume or a secret brings a path of `to` into the pods of `from`. A socket on a
    /// volume does not lead to another pod.
    fn is_mounted(&self, from: &Member, to: &Member, resource: &Resource) -> bool {
        let Some(path) = resource.path() else {
            return false;
        };
        let is_socket = to.footprint.sockets.contains(path) || Endpoint::looks_like_socket(path);
        let pods = from.pods.iter().chain(to.pods.iter()).copied();
        let is_secret = self.node.k8s.secret_files.contains_key(path)
            && from.pods.iter().all(|pod| self.has_secret(path, pod));
        is_secret || (!is_socket && self.is_shared_volume(path, pods))
    }

    /// Whether this is a step at the boot of every pod. It has the variables of its application,
    /// but would wait for a server that it used.
    fn prepares_pods(&self, member: &Member) -> bool {
        member.is_shared()
            && member.unit.is_oneshot()
            && self.units.triggers_of(member.unit).next().is_none()
    }

    /// A pod that declares this port, if no pod of `from` does.
    fn only_pod_with(&self, port: u16, from: &Member) -> Option<&str> {
        let pods = self.served.get(&Port::tcp(port))?;
        pods.first().copied().filter(|_| !from.pods.is_subset(pods))
    }

    fn network_links<'a>(&'a self, from: &'a Member) -> Vec<Link<'a>> {
        let node = self.node;
        let pod_of = |host: &str| {
            let (service, domain) = host.split_once('.').unwrap_or((host, ""));
            let is_ours =
                domain.is_empty() || domain.split('.').next() == Some(&node.k8s.namespace);
            match service.strip_prefix(&node.name).filter(|_| is_ours)? {
                "" => Some(MAIN),
                rest => Some(
                    node.roles
                        .get_key_value(rest.strip_prefix('-')?)?
                        .0
                        .as_str(),
                ),
            }
        };
        let remotes = from.footprint.remotes.iter();
        let ends: BTreeSet<_> = remotes
            .filter_map(|remote| Some((pod_of(&remote.host)?, remote.host.as_str(), remote.port)))
            .filter(|(pod, ..)| from.placement.pod() != Some(pod))
            .collect();
        let link = |(pod, host, port): (&'a str, _, Option<u16>)| {
            let providers = port.and_then(|port| self.providers.stated(&Resource::Port(port)));
            let servers = providers
                .iter()
                .flat_map(|(_, providers)| &providers.members);
            let to = servers
                .map(|&at| &self.members[at])
                .find(|it| it.pods.contains(pod));
            let via = Via::Network { host, port };
            Link { from, to, pod, via }
        };
        ends.into_iter().map(link).collect()
    }
}
