//! The end of the bridges in a pod of their clients.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use pod_spec::{Endpoint, Entrance};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use rustls::{ClientConfig, ClientConnection};

use super::key;
use super::relay::{self, End, Pipe};
use crate::cluster::ApiAccess;
use crate::log::Status;
use crate::tls::Key;

/// One for each listener.
struct Door<'a> {
    entrance: &'a Entrance,
    config: Arc<ClientConfig>,
    /// That of the server's Service. It is looked up again after a failure.
    address: Option<SocketAddr>,
    status: Status,
}

pub fn run(entrances: &[Entrance], access: &ApiAccess) -> Result<()> {
    // Clients can connect at once, and wait in the queue until the keys are there.
    let bound: Vec<_> = entrances.iter().map(listen).collect::<Result<_>>()?;
    let (mut doors, mut listeners) = (Vec::new(), Vec::new());
    for (entrance, sockets) in entrances.iter().zip(bound) {
        let key = key::of(&entrance.secret, access)?;
        let config = key.client(&key.certificate)?;
        for socket in sockets {
            rustix::io::ioctl_fionbio(&socket, true)?;
            listeners.push(socket);
            doors.push(Door {
                entrance,
                config: config.clone(),
                address: None,
                status: Status::default(),
            });
        }
    }
    relay::run(doors, listeners)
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

impl Door<'_> {
    fn port_for(&self, client: &OwnedFd) -> Result<u16> {
        let ports = &self.entrance.ports;
        if let Endpoint::Port(_) = self.entrance.endpoint {
            return ports.values().next().copied().context("it has no exit");
        }
        // rustix cannot be asked: a client of another container has the process id 0, and its type
        // for that cannot hold 0.
        let uid = getsockopt(client, PeerCredentials)?.uid();
        let port = ports.get(&uid.to_string()).copied();
        port.with_context(|| {
            format!("it carries only the users of this pod's units, and not the uid {uid}")
        })
    }

    fn address(&mut self) -> Result<SocketAddr> {
        let host = self.entrance.host.as_str();
        if self.address.is_none() {
            let found = (host, 0).to_socket_addrs();
            self.address = found
                .with_context(|| format!("cannot look up {host}"))?
                .next();
        }
        self.address
            .with_context(|| format!("{host} has no address"))
    }
}

impl End for Vec<Door<'_>> {
    fn accept(&mut self, listener: usize, client: OwnedFd) -> Result<Pipe> {
        let door = &mut self[listener];
        let port = door.port_for(&client)?;
        let address = SocketAddr::new(door.address()?.ip(), port);
        let family = if address.is_ipv4() {
            AddressFamily::INET
        } else {
            AddressFamily::INET6
        };
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let remote = net::socket_with(family, SocketType::STREAM, flags, None)?;
        match net::connect(&remote, &address) {
            Ok(()) | Err(Errno::INPROGRESS) => {}
            Err(error) => return Err(error.into()),
        }
        if let Endpoint::Port(_) = door.entrance.endpoint {
            sockopt::set_tcp_nodelay(&client, true)?;
        }
        let tls = ClientConnection::new(door.config.clone(), Key::server_name()?)?;
        Pipe::new(tls, remote.into(), Some(client))
    }

    fn connect(&mut self, _: usize) -> io::Result<OwnedFd> {
        unreachable!("each pipe of an entrance starts with its client")
    }

    fn failed(&mut self, listener: usize, error: anyhow::Error) {
        let door = &mut self[listener];
        let Entrance { secret, host, .. } = door.entrance;
        door.address = None;
        door.status.set(format!(
            "the bridge {secret} to {host} has failed a connection: {error:#}"
        ));
    }
}
