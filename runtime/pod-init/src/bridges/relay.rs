//! Carries bytes between local connections and encrypted ones, all in one thread.

use std::collections::HashMap;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::epoll::{self, Event, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{self, SendFlags, SocketFlags, sockopt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::Connection;

/// The time that a peer gets to prove that it has the key, and a server to take the connection.
const SETUP: Duration = Duration::from_secs(20);
/// After this long without an answer, a peer counts as gone.
const SILENCE: Duration = Duration::from_secs(30);
/// How often connections are looked at that have not been set up yet.
const SWEEP: Duration = Duration::from_millis(20);
/// As much as one record of TLS holds.
const CHUNK: usize = 16 * 1024;
/// One connection yields to the others after this many chunks.
const TURN: usize = 16;

/// The end of a bridge: what it does with a new connection.
pub trait End {
    /// `listener` is the index of the listener that has accepted `socket`.
    fn accept(&mut self, listener: usize, socket: OwnedFd) -> Result<Pipe>;
    /// Connects to the local server, for a pipe whose peer has proved itself. It gives `WouldBlock`
    /// while the server's queue is full.
    fn connect(&mut self, listener: usize) -> io::Result<OwnedFd>;
    /// Learns that a pipe has failed before it carried anything.
    fn failed(&mut self, listener: usize, error: anyhow::Error);
}

/// One connection over a bridge.
pub struct Pipe {
    tls: Connection,
    remote: Side<TcpStream>,
    local: Option<Side<OwnedFd>>,
    /// Whether each side's end of data has been passed on to the other.
    has_local_ended: bool,
    has_remote_ended: bool,
    opened: Instant,
}

/// A socket that does not block. epoll reports only changes, so this remembers the last report.
struct Side<T> {
    socket: T,
    may_have_data: bool,
    /// Its peer has closed, so a short read does not show that nothing is left to read.
    is_closing: bool,
}

impl<T> Side<T> {
    fn new(socket: T) -> Self {
        Self {
            socket,
            may_have_data: true,
            is_closing: false,
        }
    }

    fn note(&mut self, flags: EventFlags) {
        self.is_closing |= flags.intersects(EventFlags::RDHUP | EventFlags::HUP | EventFlags::ERR);
        self.may_have_data |= self.is_closing || flags.contains(EventFlags::IN);
    }
}

/// Saves the call that would only learn that no data is left.
impl<T: std::os::fd::AsFd> Read for Side<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len();
        let count = rustix::io::read(&self.socket, buffer);
        self.may_have_data = count.is_ok_and(|count| count == room || self.is_closing);
        Ok(count?)
    }
}

/// `None` stands for a call that would have blocked.
fn ready<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Pipe {
    pub fn new(
        tls: impl Into<Connection>,
        remote: TcpStream,
        local: Option<OwnedFd>,
    ) -> Result<Self> {
        remote.set_nodelay(true)?;
        sockopt::set_socket_keepalive(&remote, true)?;
        sockopt::set_tcp_keepidle(&remote, SILENCE / 2)?;
        sockopt::set_tcp_keepintvl(&remote, SILENCE / 6)?;
        sockopt::set_tcp_keepcnt(&remote, 3)?;
        Ok(Self {
            tls: tls.into(),
            remote: Side::new(remote),
            local: local.map(Side::new),
            has_local_ended: false,
            has_remote_ended: false,
            opened: Instant::now(),
        })
    }

    fn is_set_up(&self) -> bool {
        self.local.is_some() && !self.tls.is_handshaking()
    }

    fn is_over(&self) -> bool {
        self.has_local_ended && self.has_remote_ended && !self.tls.wants_write()
    }

    /// Moves at most one chunk in each direction. Returns whether anything moved.
    fn step(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        let mut has_moved = false;
        // TLS wants nothing while it holds what the local side has yet to take.
        if self.remote.may_have_data && self.tls.wants_read() {
            let count = ready(self.tls.read_tls(&mut self.remote))?;
            self.tls.process_new_packets().map_err(io::Error::other)?;
            if count == Some(0) && self.tls.is_handshaking() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            has_moved = count.is_some_and(|count| count > 0);
        }
        if !self.tls.is_handshaking() {
            has_moved |= self.deliver()? | self.collect(buffer)?;
        }
        while self.tls.wants_write()
            && ready(self.tls.write_tls(&mut self.remote.socket))?.is_some()
        {
            has_moved = true;
        }
        Ok(has_moved)
    }

    /// From the peer to the local side.
    fn deliver(&mut self) -> io::Result<bool> {
        let Some(local) = self.local.as_ref().filter(|_| !self.has_remote_ended) else {
            return Ok(false);
        };
        let mut reader = self.tls.reader();
        let Some(data) = ready(reader.fill_buf())? else {
            return Ok(false);
        };
        if data.is_empty() {
            self.has_remote_ended = true;
            // It fails only for a peer that has closed already.
            let _ = net::shutdown(&local.socket, net::Shutdown::Write);
            return Ok(true);
        }
        match net::send(&local.socket, data, SendFlags::NOSIGNAL) {
            Ok(count) => reader.consume(count),
            Err(Errno::AGAIN) => return Ok(false),
            // The local side has closed. What it wrote before that must still get across.
            Err(_) => self.has_remote_ended = true,
        }
        Ok(true)
    }

    /// From the local side to the peer, once the peer has taken the last chunk.
    fn collect(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        let is_due = !self.has_local_ended && !self.tls.wants_write();
        let Some(local) = self.local.as_mut().filter(|it| is_due && it.may_have_data) else {
            return Ok(false);
        };
        match ready(local.read(buffer))? {
            None => return Ok(false),
            Some(0) => {
                self.has_local_ended = true;
                self.tls.send_close_notify();
            }
            Some(count) => self.tls.writer().write_all(&buffer[..count])?,
        }
        Ok(true)
    }
}

struct Relay<E> {
    end: E,
    epoll: OwnedFd,
    listeners: Vec<OwnedFd>,
    /// Each with the index of its listener. The key of epoll is twice the pipe's key, and one more
    /// for its local side. The keys below the first pipe's are those of the listeners.
    /// A pipe is large, and boxed so that the table's empty slots are not.
    pipes: HashMap<u64, (usize, Box<Pipe>)>,
    next: u64,
    /// The pipes that must be looked at again although epoll reports nothing for them.
    unfinished: Vec<u64>,
    waiting: Vec<u64>,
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
        pipes: HashMap::new(),
        unfinished: Vec::new(),
        waiting: Vec::new(),
        buffer: vec![0; CHUNK],
    };
    for (index, listener) in (0..).zip(&relay.listeners) {
        epoll::add(
            &relay.epoll,
            listener,
            EventData::new_u64(2 * index),
            EventFlags::IN,
        )?;
    }
    let (mut events, mut swept) = (Vec::<Event>::with_capacity(256), Instant::now());
    loop {
        let timeout = match (relay.unfinished.is_empty(), relay.waiting.is_empty()) {
            (false, _) => Some(Duration::ZERO.try_into()?),
            (_, false) => Some(SWEEP.try_into()?),
            _ => None,
        };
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
        if !relay.waiting.is_empty() && swept.elapsed() >= SWEEP {
            swept = Instant::now();
            relay.sweep();
        }
    }
}

impl<E: End> Relay<E> {
    fn handle(&mut self, data: u64, flags: EventFlags) {
        let (key, is_local) = (data / 2, data % 2 == 1);
        if (key as usize) < self.listeners.len() {
            if let Err(error) = self.accept(key as usize) {
                self.end.failed(key as usize, error);
            }
        } else if let Some((_, pipe)) = self.pipes.get_mut(&key) {
            match &mut pipe.local {
                Some(local) if is_local => local.note(flags),
                _ => pipe.remote.note(flags),
            }
            self.serve(key);
        }
    }

    fn accept(&mut self, listener: usize) -> Result<()> {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = match net::accept_with(&self.listeners[listener], flags) {
            Err(Errno::AGAIN) => return Ok(()),
            // If no file descriptor is left, the listener stays ready.
            socket => socket.inspect_err(|_| std::thread::sleep(SWEEP))?,
        };
        let (key, pipe) = (self.next, self.end.accept(listener, socket)?);
        watch(&self.epoll, &pipe.remote.socket, 2 * key)?;
        if let Some(local) = &pipe.local {
            watch(&self.epoll, &local.socket, 2 * key + 1)?;
        }
        self.next += 1;
        self.pipes.insert(key, (listener, Box::new(pipe)));
        self.waiting.push(key);
        Ok(())
    }

    fn serve(&mut self, key: u64) {
        let Some((listener, pipe)) = self.pipes.get_mut(&key) else {
            return;
        };
        let mut turn = || {
            for _ in 0..TURN {
                let has_moved = pipe.step(&mut self.buffer)?;
                if pipe.local.is_none()
                    && !pipe.tls.is_handshaking()
                    && let Some(socket) = ready(self.end.connect(*listener))?
                {
                    watch(&self.epoll, &socket, 2 * key + 1)?;
                    pipe.local = Some(Side::new(socket));
                } else if !has_moved {
                    return Ok(false);
                }
            }
            io::Result::Ok(true)
        };
        match turn() {
            Ok(_) if pipe.is_over() => {}
            Ok(has_more) => return self.unfinished.extend(has_more.then_some(key)),
            Err(error) if !pipe.is_set_up() => self.end.failed(*listener, error.into()),
            Err(_) => {}
        }
        self.pipes.remove(&key);
    }

    fn sweep(&mut self) {
        for key in std::mem::take(&mut self.waiting) {
            match self.pipes.get(&key) {
                Some((_, pipe)) if pipe.is_set_up() => {}
                Some((listener, pipe)) if pipe.opened.elapsed() > SETUP => {
                    let error = io::Error::from(ErrorKind::TimedOut);
                    self.end.failed(*listener, error.into());
                    self.pipes.remove(&key);
                }
                Some(_) => {
                    self.waiting.push(key);
                    self.serve(key);
                }
                None => {}
            }
        }
    }
}

fn watch(epoll: &OwnedFd, socket: impl std::os::fd::AsFd, data: u64) -> io::Result<()> {
    let flags = EventFlags::IN | EventFlags::OUT | EventFlags::RDHUP | EventFlags::ET;
    Ok(epoll::add(epoll, socket, EventData::new_u64(data), flags)?)
}
