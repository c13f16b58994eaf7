//! Sets up the connections of one end of the bridges and carries their bytes, all in one thread.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::epoll::{self, Event, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{self, SocketFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::pipe::{Pipe, Remote, Side, ready};
use crate::busy;

/// How long an entrance holds a connection whose server is away.
const HOLD: Duration = Duration::from_secs(90);
/// The time that a peer gets to prove that it has the key, and a server to take the connection.
const SETUP: Duration = Duration::from_secs(20);
/// The address of a pod that has just gone answers nothing, so the next attempt is the quicker way.
const CONNECT: Duration = Duration::from_millis(1500);
/// The pause between two attempts is a quarter of the time that has passed, up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How often connections are looked at that have not been set up yet.
const SWEEP: Duration = Duration::from_millis(20);
/// How often a busy exit looks whether it still is.
const REVIEW: Duration = Duration::from_millis(250);
/// As much as one record of TLS holds.
const CHUNK: usize = 16 * 1024;
/// One connection yields to the others after this many chunks.
const TURN: usize = 16;

/// The end of a bridge. A *route* is a number of its own for the place to which a connection goes.
/// Where it opens a side, `WouldBlock` asks for another call soon.
pub trait End {
    /// Whether it is an exit, which accepts the remote side and opens the local one.
    const IS_EXIT: bool;

    /// The route of a connection that the listener of this index has accepted, if it gets one.
    fn route(&mut self, listener: usize, socket: &OwnedFd) -> Option<usize>;
    /// An exit gets the socket that it has accepted, and an entrance makes one.
    fn remote(&mut self, route: usize, accepted: Option<OwnedFd>) -> io::Result<Remote>;
    /// Connects to the local server, for a peer that has proved itself.
    fn local(&mut self, route: usize) -> io::Result<OwnedFd>;
    /// Learns why an attempt has failed, and whether another follows. `None` is a success.
    fn report(&mut self, route: usize, trouble: Option<(&io::Error, bool)>);
}

/// A connection that has carried nothing yet.
struct Pending {
    route: usize,
    local: Option<Side>,
    remote: Option<Remote>,
    accepted: Instant,
    next_attempt: Instant,
}

struct Relay<E> {
    end: E,
    epoll: OwnedFd,
    listeners: Vec<OwnedFd>,
    /// The key of epoll is twice that of a connection, and one more for its local side. The keys
    /// below the first connection's are those of the listeners.
    /// A connection is large, and boxed so that the empty slots of a table are not.
    pending: HashMap<u64, Box<Pending>>,
    pipes: HashMap<u64, Box<Pipe>>,
    next: u64,
    /// The pipes that must be looked at again although epoll reports nothing for them.
    unfinished: Vec<u64>,
    busy: Option<File>,
    buffer: Vec<u8>,
}

/// `listeners` must not block.
pub fn run(end: impl End, listeners: Vec<OwnedFd>) -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = maximum;
    setrlimit(Resource::Nofile, Rlimit { current, maximum })?;
    let mut relay = Relay {
        end,
        epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?,
        next: listeners.len() as u64,
        listeners,
        pending: HashMap::new(),
        pipes: HashMap::new(),
        unfinished: Vec::new(),
        busy: None,
        buffer: vec![0; CHUNK],
    };
    for (index, listener) in (0..).zip(&relay.listeners) {
        let key = EventData::new_u64(2 * index);
        epoll::add(&relay.epoll, listener, key, EventFlags::IN)?;
    }
    let mut events = Vec::<Event>::with_capacity(256);
    let (mut swept, mut reviewed) = (Instant::now(), Instant::now());
    loop {
        let timeout = relay.timeout().map(TryInto::try_into).transpose()?;
        let room = rustix::buffer::spare_capacity(&mut events);
        match epoll::wait(&relay.epoll, room, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        for event in events.drain(..) {
            relay.handle(event.data.u64(), event.flags);
        }
        for key in std::mem::take(&mut relay.unfinished) {
            relay.serve(key);
        }
        if !relay.pending.is_empty() && swept.elapsed() >= SWEEP {
            swept = Instant::now();
            for key in Vec::from_iter(relay.pending.keys().copied()) {
                relay.set_up(key);
            }
        }
        if relay.busy.is_some() && reviewed.elapsed() >= REVIEW {
            reviewed = Instant::now();
            let is_busy = relay.pipes.values().any(|it| it.is_busy());
            relay.busy.take_if(|_| !is_busy);
        }
    }
}

impl<E: End> Relay<E> {
    fn timeout(&self) -> Option<Duration> {
        match (self.unfinished.is_empty(), self.pending.is_empty()) {
            (false, _) => Some(Duration::ZERO),
            (_, false) => Some(SWEEP),
            _ => self.busy.as_ref().map(|_| REVIEW),
        }
    }

    fn handle(&mut self, data: u64, flags: EventFlags) {
        let (key, is_local) = (data / 2, data % 2 == 1);
        if let Some(pipe) = self.pipes.get_mut(&key) {
            match is_local {
                true => pipe.local.note(flags),
                false => pipe.remote.side.note(flags),
            }
            self.serve(key);
        } else if let Some(pending) = self.pending.get_mut(&key) {
            let side = match is_local {
                true => pending.local.as_mut(),
                false => pending.remote.as_mut().map(|it| &mut it.side),
            };
            side.into_iter().for_each(|it| it.note(flags));
            self.set_up(key);
        } else if (key as usize) < self.listeners.len() && self.accept(key as usize).is_err() {
            // If no file descriptor is left, the listener stays ready.
            std::thread::sleep(SWEEP);
        }
    }

    fn accept(&mut self, listener: usize) -> io::Result<()> {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = match net::accept_with(&self.listeners[listener], flags) {
            Err(Errno::AGAIN) => return Ok(()),
            socket => socket?,
        };
        let Some(route) = self.end.route(listener, &socket) else {
            return Ok(());
        };
        let (key, now) = (self.next, Instant::now());
        self.next += 1;
        watch(&self.epoll, &socket, 2 * key + u64::from(!E::IS_EXIT))?;
        let (local, remote) = match E::IS_EXIT {
            true => (None, Some(self.end.remote(route, Some(socket))?)),
            false => (Some(Side::new(socket)), None),
        };
        let pending = Pending {
            route,
            local,
            remote,
            accepted: now,
            next_attempt: now,
        };
        self.pending.insert(key, Box::new(pending));
        self.set_up(key);
        Ok(())
    }

    fn set_up(&mut self, key: u64) {
        let Some(mut pending) = self.pending.remove(&key) else {
            return;
        };
        match self.attempt(key, &mut pending) {
            Ok(false) => {}
            Ok(true) => {
                self.end.report(pending.route, None);
                let sides = pending.local.zip(pending.remote);
                let pipe = sides.map(|(local, remote)| Box::new(Pipe::new(local, remote)));
                self.pipes.extend(pipe.map(|it| (key, it)));
                return self.serve(key);
            }
            Err(error) => {
                let waited = pending.accepted.elapsed();
                let is_final = matches!(
                    error.kind(),
                    ErrorKind::InvalidData | ErrorKind::PermissionDenied
                );
                let goes_on = !E::IS_EXIT && !is_final && waited < HOLD;
                self.end.report(pending.route, Some((&error, goes_on)));
                if let Some(mut remote) = pending.remote.take().filter(|_| is_final) {
                    // An exit that sends its ticket and closes is not asked again.
                    let _ = remote.flush();
                }
                if !goes_on {
                    return;
                }
                pending.next_attempt = Instant::now() + LONGEST_PAUSE.min(waited / 4);
            }
        }
        self.pending.insert(key, pending);
    }

    /// Returns whether both sides are there now.
    fn attempt(&mut self, key: u64, pending: &mut Pending) -> io::Result<bool> {
        if pending.remote.is_none()
            && Instant::now() >= pending.next_attempt
            && let Some(remote) = ready(self.end.remote(pending.route, None))?
        {
            watch(&self.epoll, &remote.side.socket, 2 * key)?;
            pending.remote = Some(remote);
        }
        let Some(remote) = &mut pending.remote else {
            let is_late = pending.accepted.elapsed() > HOLD;
            return (!is_late)
                .then_some(false)
                .ok_or(ErrorKind::TimedOut.into());
        };
        let mut progress = Some(true);
        while progress == Some(true) {
            progress = remote.shake_hands()?;
        }
        if progress.is_none()
            && pending.local.is_none()
            && let Some(socket) = ready(self.end.local(pending.route))?
        {
            watch(&self.epoll, &socket, 2 * key + 1)?;
            pending.local = Some(Side::new(socket));
        }
        let (is_done, age) = (
            progress.is_none() && pending.local.is_some(),
            remote.opened.elapsed(),
        );
        match !is_done && (age > SETUP || age > CONNECT && !remote.is_connected()) {
            true => Err(ErrorKind::TimedOut.into()),
            false => Ok(is_done),
        }
    }

    fn serve(&mut self, key: u64) {
        let Some(pipe) = self.pipes.get_mut(&key) else {
            return;
        };
        if E::IS_EXIT && self.busy.is_none() {
            self.busy = busy::claim();
        }
        let mut turn = || {
            for _ in 0..TURN {
                if !pipe.step(&mut self.buffer)? {
                    return Ok(false);
                }
            }
            io::Result::Ok(true)
        };
        match turn() {
            Ok(has_more) if !pipe.is_over() => self.unfinished.extend(has_more.then_some(key)),
            _ => drop(self.pipes.remove(&key)),
        }
    }
}

fn watch(epoll: &OwnedFd, socket: impl AsFd, data: u64) -> io::Result<()> {
    let flags = EventFlags::IN | EventFlags::OUT | EventFlags::RDHUP | EventFlags::ET;
    Ok(epoll::add(epoll, socket, EventData::new_u64(data), flags)?)
}

/// Begins a connection, and does not wait for it.
pub fn connect(
    family: net::AddressFamily,
    address: &impl net::addr::SocketAddrArg,
) -> io::Result<OwnedFd> {
    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let socket = net::socket_with(family, net::SocketType::STREAM, flags, None)?;
    match net::connect(&socket, address) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(socket),
        Err(error) => Err(error.into()),
    }
}
