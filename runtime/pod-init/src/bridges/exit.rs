//! The end of the bridges in the pod of their servers, for the clients of one user.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pod_spec::{Endpoint, Exit, Exits};
use rustix::net::{AddressFamily, SocketAddrUnix};
use rustls::{ServerConfig, ServerConnection};

use super::key::Keys;
use super::pipe::{self, Remote};
use super::relay::{self, End};
use crate::log::Status;
use crate::units::Pod;
use crate::units::launch::Account;

/// A loopback connection is there at once, unless the server's queue is full.
const LOOPBACK_PATIENCE: Duration = Duration::from_millis(5);

struct Door<'a> {
    exit: &'a Exit,
    /// A native pod, which tells whether its server takes connections.
    pod: Option<&'a Pod>,
    config: Arc<ServerConfig>,
    status: Status,
}

pub fn run(exits: &Exits, pod: Option<&Pod>, keys: &Keys) -> Result<()> {
    let (mut doors, mut listeners) = (Vec::new(), Vec::new());
    for exit in &exits.bridges {
        let listener = listen_for_pods(exit.port)?;
        listener.set_nonblocking(true)?;
        listeners.push(listener.into());
        doors.push(Door {
            exit,
            pod,
            config: keys
                .of(&exit.secret)
                .and_then(|it| it.server(&it.certificate))?,
            status: Status::default(),
        });
    }
    // In a native pod this is the container's user already.
    let account = Account {
        uid: exits.uid,
        gid: exits.gid,
        groups: exits.groups.clone(),
        capabilities: Vec::new(),
    };
    account.assume()?;
    relay::run(doors, listeners)
}

/// At every address of the pod, which may have no IPv6.
pub fn listen_for_pods(port: u16) -> Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [
        (Ipv6Addr::UNSPECIFIED, port).into(),
        (Ipv4Addr::UNSPECIFIED, port).into(),
    ];
    TcpListener::bind(&addresses[..]).with_context(|| format!("cannot listen at port {port}"))
}

fn connect_to_port(port: u16) -> io::Result<TcpStream> {
    let connect = |address: SocketAddr| TcpStream::connect_timeout(&address, LOOPBACK_PATIENCE);
    let stream = match connect((Ipv4Addr::LOCALHOST, port).into()) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
            connect((Ipv6Addr::LOCALHOST, port).into())
        }
        outcome => outcome,
    };
    let stream = stream.map_err(|error| match error.kind() {
        ErrorKind::TimedOut => ErrorKind::WouldBlock.into(),
        _ => error,
    })?;
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl End for Vec<Door<'_>> {
    const IS_EXIT: bool = true;

    fn route(&mut self, listener: usize, _: &OwnedFd) -> Option<usize> {
        Some(listener)
    }

    fn remote(&mut self, route: usize, accepted: Option<OwnedFd>) -> io::Result<Remote> {
        let socket = accepted.expect("each connection of an exit starts with its peer");
        pipe::tune(&socket)?;
        let tls = ServerConnection::new(self[route].config.clone()).map_err(io::Error::other)?;
        Ok(Remote::new(socket, Some(tls.into()), false))
    }

    fn local(&mut self, route: usize) -> io::Result<OwnedFd> {
        let Door { exit, pod, .. } = self[route];
        // A server may accept a connection then, only to tell that it is not ready.
        if pod.is_some_and(|it| it.is_changing(&exit.unit)) {
            return Err(io::Error::other("it starts or stops"));
        }
        match &exit.endpoint {
            Endpoint::Port(port) => connect_to_port(*port).map(Into::into),
            Endpoint::Socket(path) => {
                relay::connect(AddressFamily::UNIX, &SocketAddrUnix::new(path)?)
            }
        }
    }

    fn report(&mut self, route: usize, trouble: Option<(&io::Error, bool)>) {
        let Door { exit, status, .. } = &mut self[route];
        status.set(trouble.map_or(String::new(), |(error, _)| {
            format!(
                "the bridge to {} has turned a connection away: {error}",
                exit.unit
            )
        }));
    }
}
