//! The section `[Socket]`, as `systemd.socket(5)` has it.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::{Concern, KEPT, PathSettings, Reading, Sandbox, Setting, Treatment, left};
use crate::Parsed;
use crate::value::{absolute_path, boolean, mode, number};

#[derive(Clone, Debug, Default)]
pub struct Socket {
    pub listeners: Vec<(Transport, Address)>,
    /// Each connection gets an instance of a template.
    pub accept: bool,
    pub max_connections: Option<usize>,
    pub user: Option<String>,
    pub group: Option<String>,
    pub mode: Option<u32>,
    pub directory_mode: Option<u32>,
    pub descriptor_name: Option<String>,
    pub backlog: Option<u32>,
    pub ipv6_only: Option<bool>,
    pub reuse_port: bool,
    pub free_bind: bool,
    pub no_delay: bool,
    pub keep_alive: bool,
    pub pass_credentials: bool,
    pub remove_on_stop: bool,
    pub symlinks: Vec<String>,
    pub(super) service: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Stream,
    Datagram,
    SequentialPacket,
    Fifo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Path(PathBuf),
    /// A name of Linux's abstract namespace, without its `@`.
    Abstract(String),
    /// A port on every address.
    Port(u16),
    Ip(SocketAddr),
}

impl Address {
    fn parse(text: &str) -> Parsed<Self> {
        if let Some(name) = text.strip_prefix('@') {
            return Ok(Self::Abstract(name.into()));
        }
        absolute_path(text)
            .map(Self::Path)
            .or_else(|_| text.parse().map(Self::Port))
            .or_else(|_| text.parse().map(Self::Ip))
            .map_err(|_| format!("`{text}` is no path, port, or address with a port"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Abstract(name) => write!(f, "@{name}"),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Ip(address) => address.fmt(f),
        }
    }
}

impl Socket {
    pub(super) fn read(&mut self, setting: Setting) -> Reading {
        let value = setting.value;
        let mut listen = |transport| {
            setting.extend(&mut self.listeners, || {
                Ok([(transport, Address::parse(&setting.text()?)?)])
            })
        };
        match setting.key {
            "ListenStream" => listen(Transport::Stream)?,
            "ListenDatagram" => listen(Transport::Datagram)?,
            "ListenSequentialPacket" => listen(Transport::SequentialPacket)?,
            "ListenFIFO" => listen(Transport::Fifo)?,
            "Accept" => self.accept = boolean(value)?,
            "MaxConnections" => self.max_connections = Some(number(value)?),
            "Service" => self.service = setting.optional_text()?,
            "SocketUser" => self.user = setting.optional_text()?,
            "SocketGroup" => self.group = setting.optional_text()?,
            "SocketMode" => self.mode = Some(mode(value)?),
            "DirectoryMode" => self.directory_mode = Some(mode(value)?),
            "FileDescriptorName" => self.descriptor_name = setting.optional_text()?,
            "Backlog" => self.backlog = Some(number(value)?),
            "BindIPv6Only" => {
                self.ipv6_only = match value {
                    "default" => None,
                    "both" => Some(false),
                    _ => Some(value == "ipv6-only" || boolean(value)?),
                };
            }
            "ReusePort" => self.reuse_port = boolean(value)?,
            "FreeBind" => self.free_bind = boolean(value)?,
            "NoDelay" => self.no_delay = boolean(value)?,
            "KeepAlive" => self.keep_alive = boolean(value)?,
            "PassCredentials" => self.pass_credentials = boolean(value)?,
            "RemoveOnStop" => self.remove_on_stop = boolean(value)?,
            "Symlinks" => setting.extend(&mut self.symlinks, || setting.words())?,
            "ReceiveBuffer"
            | "SendBuffer"
            | "PipeSize"
            | "Priority"
            | "MaxConnectionsPerSource"
            | "TriggerLimitIntervalSec"
            | "TriggerLimitBurst"
            | "PollLimitIntervalSec"
            | "PollLimitBurst" => return Ok(Some(Treatment::Left(Concern::Resources))),
            // These are about the socket's own commands, which a pod does not run.
            _ if Sandbox::default().read(setting)?.is_some()
                || PathSettings::default().read(setting)?.is_some() =>
            {
                return Ok(Some(Treatment::Sandbox));
            }
            _ => return left::read(setting),
        }
        KEPT
    }
}
