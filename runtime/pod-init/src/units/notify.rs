//! The protocol of `sd_notify(3)`, and the stand-in for `systemd-notify`.

use std::io::IoSliceMut;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, UnixCredentials, recvmsg};
use rustix::net::sockopt;
use rustix::process::{Pid, geteuid};

/// `systemd-notify` speaks in the name of its parent. Only a capability that a container lacks lets
/// it do so in the message's credentials, so the stand-in names its parent in this line. It
/// counts only from root and from the service's user.
const SENDER: &str = "X_SENDER=";
/// The kernel's limit for one message.
const MOST_FILES: usize = 253;

/// The socket that `$NOTIFY_SOCKET` names.
pub struct Mailbox {
    socket: UnixDatagram,
    pub path: PathBuf,
    uid: u32,
}

pub struct Message {
    pub sender: Pid,
    pub text: String,
}

impl Mailbox {
    /// `uid` is the user of the service. One of root may turn into any other, so all may write then.
    pub fn new(socket: UnixDatagram, path: PathBuf, uid: u32) -> Result<Self> {
        sockopt::set_socket_passcred(&socket, true)?;
        if uid != 0 {
            fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
            if geteuid().is_root() {
                chown(&path, Some(uid), None)?;
            }
        }
        Ok(Self { socket, path, uid })
    }

    /// The next message from a process of this container.
    pub fn receive(&self) -> Option<Message> {
        loop {
            let (text, credentials) = self.read()?;
            // The process id of a sender in another container is 0.
            let Some(sender) = Pid::from_raw(credentials.pid()) else {
                continue;
            };
            let named = text.lines().find_map(|line| line.strip_prefix(SENDER));
            let named = named.filter(|_| [0, self.uid].contains(&credentials.uid()));
            let sender = named.and_then(parse_pid).unwrap_or(sender);
            return Some(Message { sender, text });
        }
    }

    /// Closes the files that a message carries, which is the answer to `BARRIER=1`.
    fn read(&self) -> Option<(String, UnixCredentials)> {
        let mut text = [0; 4096];
        // rustix cannot be asked, since its type for a process id cannot hold 0.
        let mut space = nix::cmsg_space!(UnixCredentials, [RawFd; MOST_FILES]);
        let buffers = &mut [IoSliceMut::new(&mut text)];
        let (socket, flags) = (self.socket.as_raw_fd(), MsgFlags::MSG_CMSG_CLOEXEC);
        let received = recvmsg::<()>(socket, buffers, Some(&mut space), flags).ok()?;
        let (length, mut credentials) = (received.bytes, None);
        for message in received.cmsgs().ok()? {
            match message {
                ControlMessageOwned::ScmCredentials(it) => credentials = Some(it),
                ControlMessageOwned::ScmRights(files) => {
                    for file in files {
                        let _ = nix::unistd::close(file);
                    }
                }
                _ => {}
            }
        }
        Some((
            String::from_utf8_lossy(&text[..length]).into(),
            credentials?,
        ))
    }
}

impl AsFd for Mailbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// The number of a process that is not the first one.
pub fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.trim().parse().ok().filter(|&pid| pid > 1)?)
}

/// Tells the runner of a native pod about the state of a service
#[derive(Parser)]
#[command(name = "systemd-notify")]
struct Args {
    #[arg(long)]
    ready: bool,
    #[arg(long)]
    reloading: bool,
    #[arg(long)]
    stopping: bool,
    #[arg(long)]
    status: Option<String>,
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "parent")]
    pid: Option<String>,
    #[arg(long)]
    no_block: bool,
    #[arg(value_name = "VARIABLE=VALUE")]
    lines: Vec<String>,
}

pub fn stand_in() -> Result<ExitCode> {
    let args = Args::parse();
    let parent = parent_id().to_string();
    let mut lines = vec![format!("{SENDER}{parent}")];
    let flags = [
        (args.reloading, "RELOADING=1"),
        (args.ready, "READY=1"),
        (args.stopping, "STOPPING=1"),
    ];
    lines.extend(flags.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    lines.extend(args.status.map(|status| format!("STATUS={status}")));
    lines.extend(args.pid.map(|pid| match pid.as_str() {
        "parent" | "auto" => format!("MAINPID={parent}"),
        "self" => format!("MAINPID={}", std::process::id()),
        number => format!("MAINPID={number}"),
    }));
    lines.extend(args.lines);
    let socket = env::var_os("NOTIFY_SOCKET").context("NOTIFY_SOCKET is not set")?;
    let sent = UnixDatagram::unbound()?.send_to(lines.join("\n").as_bytes(), &socket);
    sent.with_context(|| format!("cannot write to {}", socket.display()))?;
    Ok(ExitCode::SUCCESS)
}
