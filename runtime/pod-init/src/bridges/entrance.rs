//! The end of the bridges in a pod of their clients.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use pod_spec::{Endpoint, Entrance, Wire};
use rustix::net::{AddressFamily, SocketAddrUnix, sockopt};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};

use super::host::Host;
use super::key::Keys;
use super::pipe::{self, Remote};
use super::relay::{self, End};
use super::{client, login};
use crate::log::Status;
use crate::tls::{self, Key};

/// The way of one user's connections from one entrance.
struct Route<'a> {
    entrance: &'a Entrance,
    /// A uid, or [`Entrance::ANYONE`].
    client: &'a str,
    target: &'a Endpoint,
    host: Host,
    /// That of a bridge's key.
    config: Option<Arc<ClientConfig>>,
    status: Status,
}

struct Entrances<'a> {
    /// The entrance of each listener.
    listeners: Vec<&'a Entrance>,
    routes: Vec<Route<'a>>,
    refusals: Status,
}

pub fn run(entrances: &[Entrance], keys: &Keys) -> Result<()> {
    // Clients can connect at once, and wait in the queue until the keys are there.
    let (mut listeners, mut sockets, mut routes) = (Vec::new(), Vec::new(), Vec::new());
    for entrance in entrances {
        for socket in listen(entrance)? {
            rustix::io::ioctl_fionbio(&socket, true)?;
            sockets.push(socket);
            listeners.push(entrance);
        }
    }
    for entrance in entrances {
        let config = match &entrance.wire {
            Wire::Key(secret) => Some(keys.of(secret).and_then(|it| it.client(&it.certificate))?),
            _ => None,
        };
        routes.extend(entrance.routes.iter().map(|(client, target)| Route {
            entrance,
            client,
            target,
            host: Host::new(&entrance.host),
            config: config.clone(),
            status: Status::default(),
        }));
    }
    let end = Entrances {
        listeners,
        routes,
        refusals: Status::default(),
    };
    relay::run(end, sockets)
}

fn listen(entrance: &Entrance) -> Result<Vec<OwnedFd>> {
    match &entrance.endpoint {
        Endpoint::Socket(path) => {
            let socket = bind(path).with_context(|| format!("cannot listen at {}", path.display()));
            Ok(vec![socket?.into()])
        }
        Endpoint::Port(port) => {
            let first = TcpListener::bind((Ipv4Addr::LOCALHOST, *port));
            let first = first.with_context(|| format!("cannot listen at localhost:{port}"))?;
            // A pod may have no IPv6.
            let second = TcpListener::bind((Ipv6Addr::LOCALHOST, *port));
            Ok([first].into_iter().chain(second).map(Into::into).collect())
        }
    }
}

/// Anyone may connect here. The server's own socket decides, since the exit has the client's user.
fn bind(path: &Path) -> io::Result<UnixListener> {
    let parent = path.parent().unwrap_or(path);
    DirBuilder::new()
        .mode(0o755)
        .recursive(true)
        .create(parent)?;
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    Ok(listener)
}

impl Route<'_> {
    fn tls(&self) -> Result<Option<ClientConnection>> {
        let (config, name) = match (&self.config, &self.entrance.wire) {
            (Some(config), _) => (config.clone(), Key::server_name()?),
            // It is read each time, since the kubelet replaces the file when its Secret changes.
            (None, Wire::Tls(secret)) => (
                tls::trusting(&login::authority(secret))?,
                ServerName::try_from(self.entrance.host.clone())?,
            ),
            (None, _) => return Ok(None),
        };
        Ok(Some(ClientConnection::new(config, name)?))
    }

    fn connect(&mut self) -> io::Result<OwnedFd> {
        let port = match self.target {
            Endpoint::Port(port) => *port,
            Endpoint::Socket(path) => {
                return relay::connect(AddressFamily::UNIX, &SocketAddrUnix::new(path)?);
            }
        };
        // A Service keeps its address, but a name outside the node may have moved.
        if self.entrance.is_external() {
            self.host.refresh();
            if self.host.expects_news() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
        }
        let address = SocketAddr::new(self.host.address()?, port);
        let family = match address.is_ipv4() {
            true => AddressFamily::INET,
            false => AddressFamily::INET6,
        };
        let socket = relay::connect(family, &address)?;
        pipe::tune(&socket)?;
        Ok(socket)
    }
}

impl Entrances<'_> {
    fn find_route(&self, entrance: &Entrance, socket: &OwnedFd) -> Result<usize> {
        if let Endpoint::Port(_) = entrance.endpoint {
            sockopt::set_tcp_nodelay(socket, true)?;
        }
        let client = match entrance.routes.contains_key(Entrance::ANYONE) {
            true => Entrance::ANYONE.into(),
            false => client::uid(socket, &entrance.endpoint)?.to_string(),
        };
        let is_it = |it: &Route| std::ptr::eq(it.entrance, entrance) && it.client == client;
        self.routes.iter().position(is_it).with_context(|| {
            let users = match entrance.wire {
                Wire::Login => "the users that have a login",
                _ => "the users of this pod's units",
            };
            format!("it carries only {users}, and not the uid {client}")
        })
    }
}

impl End for Entrances<'_> {
    const IS_EXIT: bool = false;

    fn route(&mut self, listener: usize, socket: &OwnedFd) -> Option<usize> {
        let entrance = self.listeners[listener];
        let route = self.find_route(entrance, socket);
        if let Err(error) = &route {
            let unit = &entrance.unit;
            self.refusals.set(format!(
                "the bridge to {unit} has refused a connection: {error:#}"
            ));
        }
        route.ok()
    }

    fn remote(&mut self, route: usize, _: Option<OwnedFd>) -> io::Result<Remote> {
        let route = &mut self.routes[route];
        let socket = route.connect()?;
        let tls = route
            .tls()
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, format!("{error:#}")))?;
        Ok(Remote::new(
            socket,
            tls.map(Into::into),
            !route.entrance.is_external(),
        ))
    }

    fn local(&mut self, _: usize) -> io::Result<OwnedFd> {
        unreachable!("each connection of an entrance starts with its client")
    }

    fn report(&mut self, route: usize, trouble: Option<(&io::Error, bool)>) {
        let route = &mut self.routes[route];
        let Some((error, goes_on)) = trouble else {
            return route.status.set(String::new());
        };
        if let Endpoint::Port(_) = route.target {
            route.host.has_failed();
        }
        let Entrance { unit, host, .. } = route.entrance;
        let outcome = if goes_on { "holds" } else { "has failed" };
        route.status.set(format!(
            "the bridge to {unit} at {host} {outcome} a connection: {error}"
        ));
    }
}
