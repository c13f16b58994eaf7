//! Adds `facts.<unit>.ports` and `uses` to the footprints, as if the units' definitions told them.

use super::{Endpoint, Listener, Member, PathUse, Resource, Server, UnitPart, Use};
use crate::node::{Node, pod_roles};

pub fn add_to_footprints(node: &Node, members: &mut [Member]) {
    let source = |unit, fact| UnitPart::Configuration(pod_roles(&["facts", unit, fact]).join("."));
    for member in members.iter_mut() {
        for &port in &member.facts.ports {
            if member.footprint.provides.insert(Resource::Port(port)) {
                member.footprint.listeners.push(Listener {
                    host: String::new(),
                    port: Some(port),
                    source: source(member.name, "ports"),
                    is_explicit: true,
                });
            }
        }
    }
    add_proxied_ports(members);
    for at in 0..members.len() {
        let client = &members[at];
        let is_used = |name: &'_ String| members.iter().find(|it| it.name == name);
        let servers = client.facts.uses.iter().filter_map(is_used);
        let unseen = servers.filter(|server| !client.names(server));
        let used = |endpoint| Use {
            resource: match endpoint {
                Endpoint::Socket(path) => Resource::Path(path),
                Endpoint::Port(port) => Resource::Port(port),
            },
            source: source(client.name, "uses"),
            access: PathUse::Unknown,
        };
        let endpoints = unseen.flat_map(|server| likely_endpoints(node, client, server));
        let uses: Vec<_> = endpoints.map(used).collect();
        members[at].footprint.uses.extend(uses);
    }
}

/// A web server leads to a port that no unit is known to serve. If the daemons of one application name that
/// port and tell of no other, it is theirs.
fn add_proxied_ports(members: &mut [Member]) {
    let fronts = members.iter().filter(|it| it.facts.serves_web);
    let used = fronts
        .flat_map(|it| &it.footprint.uses)
        .map(|it| it.resource.clone());
    for resource in Vec::from_iter(used) {
        let Resource::Port(port) = resource else {
            continue;
        };
        if Server::at(port).is_some()
            || members
                .iter()
                .any(|it| it.footprint.provides.contains(&resource))
        {
            continue;
        }
        let names_it = |it: &&mut Member| {
            !it.is_job
                && !it.facts.serves_web
                && it.endpoints().is_empty()
                && it.footprint.uses.iter().any(|it| it.resource == resource)
        };
        let daemons: Vec<_> = members.iter_mut().filter(names_it).collect();
        if daemons
            .iter()
            .all(|it| it.application() == daemons[0].application())
        {
            for daemon in daemons {
                daemon.footprint.provides.insert(resource.clone());
            }
        }
    }
}

/// The client may connect wherever the server listens, unless the operator's bridges tell where.
fn likely_endpoints(node: &Node, client: &Member, server: &Member) -> Vec<Endpoint> {
    let bridges = node.k8s.bridges.values().filter(|bridge| {
        bridge.unit == server.name && bridge.pods.iter().any(|it| client.pods.contains(&**it))
    });
    let bridged: Vec<_> = bridges.filter_map(Endpoint::of).collect();
    if bridged.is_empty() {
        server.endpoints()
    } else {
        bridged
    }
}

impl Member<'_> {
    /// Whether its definition shows how it connects to `server`, locally or over the network.
    pub fn names(&self, server: &Member) -> bool {
        let endpoints = server.endpoints();
        let is_local = |used: &Use| {
            let meant = server.endpoints_for(&used.resource);
            meant.iter().any(|it| endpoints.contains(it))
        };
        let mut remote_ports = self.footprint.remotes.iter().filter_map(|it| it.port);
        self.footprint.uses.iter().any(is_local)
            || remote_ports.any(|port| endpoints.contains(&Endpoint::Port(port)))
            || Server::of(server.unit).is_some_and(|it| self.footprint.reaches_remotely(it))
    }
}
