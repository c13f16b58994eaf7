//! The sockets and loopback ports that a bridge can carry to another pod.

use super::{Member, Resource, Split, is_below, normal_path};
use crate::node::Bridge;

/// A place at which a server listens.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Endpoint {
    Socket(String),
    Port(u16),
}

impl Endpoint {
    pub fn of(bridge: &Bridge) -> Option<Self> {
        let socket = bridge.socket.as_deref().and_then(normal_path);
        socket.map(Self::Socket).or(bridge.port.map(Self::Port))
    }

    pub(super) fn looks_like_socket(path: &str) -> bool {
        let name = path.rsplit(['/', '.']).next().unwrap_or(path);
        ["sock", "socket"].contains(&name)
    }
}

impl Member<'_> {
    /// All that it is known to listen at.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        let sockets = self.bridgeable_sockets().cloned().map(Endpoint::Socket);
        sockets
            .chain(self.footprint.ports().map(Endpoint::Port))
            .collect()
    }

    /// Where a client that names `resource` connects to this unit. Clients of PostgreSQL name the
    /// directory of its socket.
    pub fn endpoints_for(&self, resource: &Resource) -> Vec<Endpoint> {
        let path = match resource {
            Resource::Port(port) => return vec![Endpoint::Port(*port)],
            Resource::Path(path) => path,
        };
        let below = self.bridgeable_sockets().filter(|it| is_below(it, path));
        let mut sockets: Vec<_> = below.cloned().collect();
        if sockets.is_empty() && is_below(path, "/run") && Endpoint::looks_like_socket(path) {
            sockets.push(path.clone());
        }
        sockets.into_iter().map(Endpoint::Socket).collect()
    }

    fn bridgeable_sockets(&self) -> impl Iterator<Item = &String> {
        let sockets = self.footprint.sockets.iter();
        sockets.filter(|path| is_below(path, "/run"))
    }
}

impl<'a> Split<'a> {
    /// The name of a bridge to `server` that fits, and begins wherever `client` runs without it. That to
    /// a server outside the node has the name of the unit.
    pub fn bridge_between(
        &self,
        client: &Member,
        server: &Member,
        fits: impl Fn(&Endpoint) -> bool,
    ) -> Option<&'a str> {
        if let Some((name, _)) = self.node.k8s.external.get_key_value(server.name) {
            return Some(name);
        }
        let serves = |bridge: &Bridge| {
            let mut pods = client.pods.difference(&server.pods);
            bridge.unit == server.name
                && Endpoint::of(bridge).is_some_and(|it| fits(&it))
                && pods.all(|pod| bridge.pods.iter().any(|it| it == pod))
        };
        let mut bridges = self.node.k8s.bridges.iter();
        bridges
            .find(|(_, it)| serves(it))
            .map(|(name, _)| name.as_str())
    }
}
