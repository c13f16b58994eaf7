//! The sidecar that holds the sockets, and how a runner gets its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::{IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use pod_spec::names::{MARKS, SYSLOG};
use pod_spec::native::{Container, Layout};
use pod_spec::syslog_socket;
use rustix::fs::Mode;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::reader::receive;
use crate::log::say;
use crate::volumes::wait_for;

/// The kernel's limit for the path of a socket is 107 bytes, and a container's name may have 63.
const DIRECTORY: &str = "/run/pod-roles/syslog";
const REQUESTS: &str = "/run/pod-roles/syslog/requests";

fn socket_of(container: &Container) -> PathBuf {
    Path::new(MARKS).join(syslog_socket(container))
}

/// Puts a new socket at the path in one step. The kubelet would make a directory where none is.
fn bind<T>(path: &Path, bind: impl FnOnce(&Path) -> std::io::Result<T>) -> Result<T> {
    let draft = Path::new(DIRECTORY).join("draft");
    let _ = fs::remove_file(&draft);
    let socket = bind(&draft).and_then(|it| fs::rename(&draft, path).map(|()| it));
    socket.with_context(|| format!("cannot bind {}", path.display()))
}

pub fn serve(layout: &Layout) -> Result<()> {
    rustix::process::umask(Mode::WGRP | Mode::WOTH);
    fs::create_dir_all(DIRECTORY)?;
    rustix::process::umask(Mode::empty());
    let mut held = BTreeMap::new();
    for container in &layout.containers {
        let path = socket_of(container);
        // One that answers is still held by its runner.
        if UnixDatagram::unbound()?.connect(&path).is_err() {
            held.insert(path.clone(), bind(&path, |it| UnixDatagram::bind(it))?);
        }
    }
    let requests = bind(REQUESTS.as_ref(), |it| UnixListener::bind(it))?;
    for runner in requests.incoming() {
        if let Err(error) = answer(runner?, layout, &mut held) {
            say(format_args!("{error:#}"));
        }
    }
    Ok(())
}

fn answer(
    mut runner: UnixStream,
    layout: &Layout,
    held: &mut BTreeMap<PathBuf, UnixDatagram>,
) -> Result<()> {
    runner.set_read_timeout(Some(Duration::from_secs(5)))?;
    let mut name = String::new();
    (&mut runner).take(256).read_to_string(&mut name)?;
    let Some(container) = layout.container(&name) else {
        return Ok(());
    };
    let uid = getsockopt(&runner, PeerCredentials)?.uid();
    ensure!(
        uid == container.uid,
        "the uid {uid} asked for the log of {name}"
    );
    let path = socket_of(container);
    if !held.contains_key(&path) {
        let is_held_by_runner = UnixDatagram::unbound()?.connect(&path).is_ok();
        ensure!(
            !is_held_by_runner,
            "the container {name} has a runner already"
        );
        held.insert(path.clone(), bind(&path, |it| UnixDatagram::bind(it))?);
    }
    let files = [held[&path].as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(
        &runner,
        &[IoSlice::new(&[0])],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

pub fn connect() -> Result<UnixStream> {
    wait_for("the container syslog", || {
        Ok(UnixStream::connect(REQUESTS).ok())
    })
}

/// The socket that the container has at `/dev/log`. `None` if it runs with no such sidecar.
pub fn fetch(container: &Container) -> Result<Option<UnixDatagram>> {
    if !Path::new(REQUESTS).exists() {
        return Ok(None);
    }
    let mut holder = connect()?;
    holder.write_all(container.name.as_bytes())?;
    holder.shutdown(Shutdown::Write)?;
    let (_, file) = receive(holder.as_fd(), &mut [0])?;
    let socket = file.context("the container syslog gave no socket; its log says why")?;
    ensure!(
        fs::metadata(SYSLOG)?.ino() == fs::metadata(socket_of(container))?.ino(),
        "the socket of {SYSLOG} is a new one, so this container starts again to get it"
    );
    Ok(Some(socket.into()))
}
