//! The end of the bridges in the pod of their servers, for the clients of one user.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pod_spec::{Endpoint, Exit, Exits};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustls::{ServerConfig, ServerConnection};

use super::key;
use super::relay::{self, End, Pipe};
use crate::cluster::ApiAccess;
use crate::log::Status;
use crate::units::launch::Account;

/// A loopback connection is there at once, unless the server's queue is full.
const LOOPBACK_PATIENCE: Duration = Duration::from_millis(5);

struct Door<'a> {
    exit: &'a Exit,
    config: Arc<ServerConfig>,
    status: Status,
}

pub fn run(exits: &Exits, access: &ApiAccess) -> Result<()> {
    let (mut doors, mut listeners) = (Vec::new(), Vec::new());
    for exit in &exits.bridges {
        let listener = listen_for_pods(exit.port)?;
        listener.set_nonblocking(true)?;
        listeners.push(listener.into());
        doors.push(Door {
            exit,
            config: key::of(&exit.secret, access).and_then(|it| it.server(&it.certificate))?,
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
    fn accept(&mut self, listener: usize, remote: OwnedFd) -> Result<Pipe> {
        let tls = ServerConnection::new(self[listener].config.clone())?;
        Pipe::new(tls, remote.into(), None)
    }

    fn connect(&mut self, listener: usize) -> io::Result<OwnedFd> {
        match &self[listener].exit.endpoint {
            Endpoint::Port(port) => connect_to_port(*port).map(Into::into),
            Endpoint::Socket(path) => {
                let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
                let socket =
                    net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
                net::connect(&socket, &SocketAddrUnix::new(path)?)?;
                Ok(socket)
            }
        }
    }

    fn failed(&mut self, listener: usize, error: anyhow::Error) {
        let door = &mut self[listener];
        let secret = &door.exit.secret;
        door.status.set(format!(
            "the bridge {secret} has failed a connection: {error:#}"
        ));
    }
}
