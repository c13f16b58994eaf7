//! The sockets of a socket unit, as `systemd.socket(5)` has them.

use std::fs::{self, DirBuilder, File, Permissions};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt, chown, symlink};
use std::path::Path;

use anyhow::{Context, Result};
use pod_spec::NativePod;
use pod_spec::native::Container;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::net::{
    self, AddressFamily, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};
use rustix::process::{Pid, geteuid};
use systemd_unit::{Address, Socket, Transport};

use crate::log::say;
use crate::units::{connection, processes};

/// systemd's default for `MaxConnections=`.
const MOST_CONNECTIONS: usize = 64;

pub struct Listeners<'a> {
    socket: &'a Socket,
    files: Vec<OwnedFd>,
    /// With `Accept=`, the processes that serve a connection.
    instances: Vec<Pid>,
}

impl<'a> Listeners<'a> {
    pub fn open(pod: &NativePod, socket: &'a Socket) -> Result<Self> {
        let mut files = Vec::new();
        for (transport, address) in &socket.listeners {
            let file = match address {
                Address::Path(path) => open_path(pod, socket, *transport, path),
                Address::Abstract(name) => SocketAddrUnix::new_abstract_name(name.as_bytes())
                    .map_err(Into::into)
                    .and_then(|it| listen(socket, *transport, it.into())),
                Address::Ip(address) => listen(socket, *transport, (*address).into()),
                // A kernel without IPv6 refuses the first.
                Address::Port(port) => {
                    let at = |ip| listen(socket, *transport, SocketAddr::new(ip, *port).into());
                    at(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| at(Ipv4Addr::UNSPECIFIED.into()))
                }
            };
            files.push(file.with_context(|| format!("cannot listen at {address}"))?);
        }
        for file in files.iter().filter(|_| socket.accept) {
            rustix::io::ioctl_fionbio(file, true)?;
        }
        let instances = Vec::new();
        Ok(Self {
            socket,
            files,
            instances,
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.socket.descriptor_name.as_deref()
    }

    pub fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.files.iter().map(AsFd::as_fd)
    }

    /// Starts an instance for the next client of each socket.
    pub fn accept(&mut self, container: &Container) {
        self.instances.retain(|&pid| processes::is_child(pid));
        for file in &self.files {
            let Ok(client) = net::accept_with(file, SocketFlags::CLOEXEC) else {
                continue;
            };
            if self.instances.len() >= self.socket.max_connections.unwrap_or(MOST_CONNECTIONS) {
                say(format_args!("{} has too many connections", container.unit));
                continue;
            }
            match connection::spawn(container, client) {
                Ok(pid) => self.instances.push(pid),
                Err(error) => say(format_args!("{error:#}")),
            }
        }
    }

    pub fn has_client(&self) -> bool {
        let files = self.files.iter();
        let mut files: Vec<_> = files.map(|it| PollFd::new(it, PollFlags::IN)).collect();
        poll(&mut files, Some(&Timespec::default())).is_ok_and(|count| count > 0)
    }
}

impl Drop for Listeners<'_> {
    fn drop(&mut self) {
        if !self.socket.remove_on_stop {
            return;
        }
        let paths = self.socket.listeners.iter().filter_map(|it| match &it.1 {
            Address::Path(path) => Some(path.as_path()),
            _ => None,
        });
        for path in paths.chain(self.socket.symlinks.iter().map(Path::new)) {
            // The service may have removed it.
            let _ = fs::remove_file(path);
        }
    }
}

fn open_path(
    pod: &NativePod,
    socket: &Socket,
    transport: Transport,
    path: &Path,
) -> Result<OwnedFd> {
    let clear = |path: &Path| -> Result<()> {
        let mode = socket.directory_mode.unwrap_or(0o755);
        let parent = path.parent().unwrap_or(path);
        DirBuilder::new()
            .recursive(true)
            .mode(mode)
            .create(parent)?;
        let kind = fs::symlink_metadata(path).map(|it| it.file_type());
        if kind.is_ok_and(|it| it.is_socket() || it.is_fifo() || it.is_symlink()) {
            fs::remove_file(path)?;
        }
        Ok(())
    };
    clear(path)?;
    // Nobody else can connect until the file has its owner and its mode.
    let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    let file = match transport {
        Transport::Fifo => open_fifo(path),
        _ => SocketAddrUnix::new(path)
            .map_err(Into::into)
            .and_then(|it| listen(socket, transport, it.into())),
    };
    rustix::process::umask(umask);
    let file = file?;

    let user = socket.user.as_deref();
    let group = socket.group.as_deref();
    let group = group.or(user.and_then(|it| Some(pod.users.get(it)?.group.as_str())));
    let uid = user.and_then(|it| pod.uid(it)).unwrap_or(0);
    let gid = group.and_then(|it| pod.gid(it)).unwrap_or(0);
    let mut mode = socket.mode.unwrap_or(0o666);
    // The layout gives the container root wherever a refusal here would lock a client out.
    if geteuid().is_root() {
        chown(path, Some(uid), Some(gid))?;
    } else if chown(path, None, Some(gid)).is_err() {
        // The file keeps a group that was not meant, whose members get only what all others do.
        mode = mode & !0o070 | (mode & 0o007) << 3;
    }
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    for link in socket.symlinks.iter().map(Path::new) {
        clear(link)?;
        symlink(path, link)?;
    }
    Ok(file)
}

fn open_fifo(path: &Path) -> Result<OwnedFd> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    Ok(File::options().read(true).write(true).open(path)?.into())
}

fn listen(socket: &Socket, transport: Transport, address: SocketAddrAny) -> Result<OwnedFd> {
    let kind = match transport {
        Transport::Datagram => SocketType::DGRAM,
        Transport::SequentialPacket => SocketType::SEQPACKET,
        Transport::Stream | Transport::Fifo => SocketType::STREAM,
    };
    let family = address.address_family();
    let file = net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
    if family == AddressFamily::UNIX {
        sockopt::set_socket_passcred(&file, socket.pass_credentials)?;
    } else {
        sockopt::set_socket_reuseaddr(&file, true)?;
        sockopt::set_socket_reuseport(&file, socket.reuse_port)?;
        sockopt::set_socket_keepalive(&file, socket.keep_alive)?;
        sockopt::set_ip_freebind(&file, socket.free_bind)?;
        if kind == SocketType::STREAM {
            sockopt::set_tcp_nodelay(&file, socket.no_delay)?;
        }
    }
    if let (AddressFamily::INET6, Some(only)) = (family, socket.ipv6_only) {
        sockopt::set_ipv6_v6only(&file, only)?;
    }
    net::bind(&file, &address)?;
    if kind != SocketType::DGRAM {
        let backlog = socket.backlog.and_then(|it| it.try_into().ok());
        net::listen(&file, backlog.unwrap_or(i32::MAX))?;
    }
    Ok(file)
}
