//! What a unit needs from a pod in which it does not run itself.

use std::collections::{BTreeMap, BTreeSet};

use super::split::{Member, Split};
use super::{Resource, Server, UnitPart, Use};
use crate::node::units::PULLS;
use crate::node::{MAIN, Port};

#[derive(Clone, Debug)]
pub enum Via<'a> {
    /// `BindsTo` or `Requisite`.
    Binding(&'static str),
    /// A path or a loopback port. `provided` is the port, or the directory that holds the path.
    Local { used: &'a Use, provided: Resource },
    /// The unit is ordered after a server that nothing shows to be reachable from another pod.
    Unseen(&'static Server),
    /// A connection to the Service of the other pod.
    Network { host: &'a str, port: Option<u16> },
    /// A dependency that systemd skips without harm.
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
        let mut reported = BTreeSet::new();
        for link in (from.footprint.uses.iter()).filter_map(|used| self.local_link(from, used)) {
            if matches!(&link.via, Via::Local { provided, .. } if reported.insert(provided.clone()))
            {
                links.push(link);
            }
        }
        if !self.prepares_pods(from) {
            links.extend(self.network_links(from));
        }
        if from.is_service_role() {
            return links;
        }
        let mut add_new = |to: &'a Member, via| {
            if matches!(via, Via::Binding(_)) || !links.iter().any(|link| link.leads_to(to)) {
                links.push(Link::new(from, to, via));
            }
        };
        for key in ["BindsTo", "Requisite"] {
            for to in self.elsewhere(from, &[key]) {
                add_new(to, Via::Binding(key));
            }
        }
        for to in self.elsewhere(from, &["Requires", "Wants", "After"]) {
            let is_unreachable = |server: &&Server| {
                server.stores_data
                    && !to.footprint.is_open
                    && !from.footprint.reaches_remotely(server)
            };
            if let Some(server) = Server::of(to.unit).filter(is_unreachable)
                && !self.sibling_names(from, to)
            {
                add_new(to, Via::Unseen(server));
            }
        }
        for to in self.elsewhere(from, &["Requires"]) {
            add_new(to, Via::Requirement);
        }
        links
    }

    /// Whether another program of the application shows how it reaches `server`. If `from` is configured
    /// by variables in its unit, it would show that too.
    fn sibling_names(&self, from: &Member, server: &Member) -> bool {
        let is_sibling = |other: &&Member| {
            other.name != from.name
                && !other.unit.is_oneshot()
                && other.name.split('-').next() == from.name.split('-').next()
        };
        let mut uses = self
            .members
            .iter()
            .filter(is_sibling)
            .flat_map(|other| &other.footprint.uses);
        let has_variables =
            (from.unit.environment().values()).any(|value| !value.starts_with("/nix/store/"));
        has_variables
            && from.unit.values("EnvironmentFile").is_empty()
            && uses.any(|used| {
                server
                    .footprint
                    .provides
                    .iter()
                    .any(|provided| provided.covers(&used.resource))
            })
    }

    /// The dependencies of `from` that some pod of `from` does not run.
    fn elsewhere<'a>(&'a self, from: &Member, keys: &[&str]) -> Vec<&'a Member<'a>> {
        let units = self.units.dependencies_of(from.unit, keys);
        let mut members: Vec<_> = units.iter().filter_map(|unit| self.member(unit)).collect();
        members.retain(|to| !from.pods.is_subset(&to.pods));
        members.sort_by_key(|to| to.name);
        members.dedup_by_key(|to| to.name);
        members
    }

    fn local_link<'a>(&'a self, from: &'a Member, used: &'a Use) -> Option<Link<'a>> {
        if from.is_service_role() && used.source != UnitPart::Command {
            return None;
        }
        let Some((provided, mut providers)) = self.providers(from, &used.resource) else {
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
        let is_served = |pod| providers.iter().any(|to| to.pods.contains(pod));
        if from.pods.iter().all(is_served) {
            return None;
        }
        let keys = [&PULLS[..], &["After"]].concat();
        let needed = self.units.dependencies_of(from.unit, &keys);
        let is_needed = |to: &Member| needed.iter().any(|unit| unit.name == to.unit.name);
        providers.retain(|to| !from.pods.is_subset(&to.pods));
        providers.sort_by_key(|to| !is_needed(to));
        let to = providers.first()?;
        let only_inherits = matches!(
            used.source,
            UnitPart::Variable(_) | UnitPart::Configuration(_)
        ) && self.prepares_pods(from)
            && !is_needed(to);
        (!only_inherits).then(|| Link::new(from, to, Via::Local { used, provided }))
    }

    /// Whether this is a step at the boot of every pod. It has the variables of its application,
    /// but would wait for a server that it used.
    fn prepares_pods(&self, member: &Member) -> bool {
        member.is_shared()
            && member.unit.is_oneshot()
            && self.units.triggers_of(member.unit).next().is_none()
    }

    /// The units that provide `resource` most narrowly: to write a file beats owning its directory.
    fn providers(
        &self,
        from: &Member,
        resource: &Resource,
    ) -> Option<(Resource, Vec<&Member<'_>>)> {
        let provided = (self.members.iter()).flat_map(|member| &member.footprint.provides);
        let narrowest = provided.filter(|provided| provided.covers(resource)).max();
        let provides = |member: &&Member| match (narrowest, resource) {
            (Some(provided), _) => member.footprint.provides.contains(provided),
            (None, Resource::Port(port)) => {
                member.name != from.name && member.footprint.bare_numbers.contains(port)
            }
            (None, Resource::Path(_)) => false,
        };
        let providers: Vec<_> = self.members.iter().filter(provides).collect();
        (!providers.is_empty()).then(|| (narrowest.unwrap_or(resource).clone(), providers))
    }

    /// A pod that declares this port, if no pod of `from` does.
    fn only_pod_with(&self, port: u16, from: &Member) -> Option<&str> {
        let has = |ports: &BTreeMap<_, Port>| ports.values().any(|p| p.port == port);
        let roles = self.node.roles.iter().filter(|(_, role)| {
            has(&role.ports)
                || role
                    .metrics
                    .as_ref()
                    .is_some_and(|metrics| metrics.port == port)
        });
        let main = has(&self.node.k8s.served.main_ports()).then_some(MAIN);
        let pods: BTreeSet<_> = roles.map(|(name, _)| name.as_str()).chain(main).collect();
        pods.first()
            .copied()
            .filter(|_| !from.pods.is_subset(&pods))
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
            let serves = |member: &&Member| {
                let provides = |port| member.footprint.provides.contains(&Resource::Port(port));
                member.pods.contains(pod) && port.is_some_and(provides)
            };
            let (to, via) = (
                self.members.iter().find(serves),
                Via::Network { host, port },
            );
            Link { from, to, pod, via }
        };
        ends.into_iter().map(link).collect()
    }
}
