//! One connection over a bridge: a local socket, a remote one, and the bytes between them.
//!
//! An entrance reads nothing from its client until the exit has reached the server. So an attempt
//! that fails before that has carried nothing, and can be repeated. The exit tells of its success
//! by the session ticket of TLS, which it holds back until then.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::epoll::EventFlags;
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, SendFlags, sockopt};
use rustls::Connection;

/// After this long without an answer, a peer counts as gone.
const SILENCE: Duration = Duration::from_secs(30);
/// A connection that owes no answer counts as idle after this long with no data.
const QUIET: Duration = Duration::from_secs(1);

/// A socket that does not block. epoll reports only changes, so this remembers the last report.
pub struct Side {
    pub socket: OwnedFd,
    may_have_data: bool,
    /// Its peer has closed, so a short read does not show that nothing is left to read.
    is_closing: bool,
    /// Whether the end of its data has been passed on to the other side.
    has_ended: bool,
}

impl Side {
    pub fn new(socket: OwnedFd) -> Self {
        Self {
            socket,
            may_have_data: true,
            is_closing: false,
            has_ended: false,
        }
    }

    pub fn note(&mut self, flags: EventFlags) {
        self.is_closing |= flags.intersects(EventFlags::RDHUP | EventFlags::HUP | EventFlags::ERR);
        self.may_have_data |= self.is_closing || flags.contains(EventFlags::IN);
    }

    /// Passes a chunk on as it is. What the other side does not take stays in this socket.
    fn pass_to(&mut self, other: &Self, buffer: &mut [u8]) -> io::Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        let peeked = net::recv(&self.socket, &mut *buffer, RecvFlags::PEEK);
        let Some((count, _)) = ready(peeked.map_err(Into::into))? else {
            return Ok(false);
        };
        let Some(sent) = self.send_to(other, &buffer[..count]) else {
            return Ok(false);
        };
        rustix::io::read(&self.socket, &mut buffer[..sent])?;
        Ok(true)
    }

    /// Returns how much the other side has taken, or `None` if it is full. No data is the end.
    fn send_to(&mut self, other: &Self, data: &[u8]) -> Option<usize> {
        if data.is_empty() {
            // It fails only for a peer that has closed already.
            let _ = net::shutdown(&other.socket, net::Shutdown::Write);
        } else {
            match net::send(&other.socket, data, SendFlags::NOSIGNAL) {
                Ok(count) => return Some(count),
                Err(Errno::AGAIN) => return None,
                // The other side has closed. What it wrote before that must still get across.
                Err(_) => {}
            }
        }
        self.has_ended = true;
        Some(0)
    }
}

/// Saves the call that would only learn that no data is left.
impl Read for Side {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len();
        let count = rustix::io::read(&self.socket, buffer);
        self.may_have_data = count.is_ok_and(|count| count == room || self.is_closing);
        Ok(count?)
    }
}

impl Write for Side {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        Ok(net::send(&self.socket, data, SendFlags::NOSIGNAL)?)
    }

    fn write_vectored(&mut self, data: &[io::IoSlice]) -> io::Result<usize> {
        Ok(rustix::io::writev(&self.socket, data)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` stands for a call that would have blocked.
pub fn ready<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Makes a TCP socket send at once, and notice a peer that is gone.
pub fn tune(socket: impl AsFd) -> io::Result<()> {
    sockopt::set_tcp_nodelay(&socket, true)?;
    sockopt::set_socket_keepalive(&socket, true)?;
    sockopt::set_tcp_keepidle(&socket, SILENCE / 2)?;
    sockopt::set_tcp_keepintvl(&socket, SILENCE / 6)?;
    Ok(sockopt::set_tcp_keepcnt(&socket, 3)?)
}

/// The side that leads out of this container's part of the bridge.
pub struct Remote {
    pub side: Side,
    tls: Option<Connection>,
    /// Whether the peer is an exit, which tells when it has reached its server.
    is_exit: bool,
    pub opened: Instant,
}

impl Remote {
    pub fn new(socket: OwnedFd, tls: Option<Connection>, is_exit: bool) -> Self {
        Self {
            side: Side::new(socket),
            tls,
            is_exit,
            opened: Instant::now(),
        }
    }

    pub fn is_connected(&self) -> bool {
        net::getpeername(&self.side.socket).is_ok()
    }

    /// Whether the peer has proved itself, and takes data.
    fn is_open(&self) -> io::Result<bool> {
        Ok(match &self.tls {
            Some(Connection::Client(it)) if self.is_exit => it.tls13_tickets_received() > 0,
            Some(tls) => !tls.is_handshaking(),
            None => {
                sockopt::socket_error(&self.side.socket)??;
                self.is_connected()
            }
        })
    }

    /// Returns the number of bytes, where 0 is the end. TLS wants nothing while it holds what the
    /// local side has yet to take.
    fn receive(&mut self) -> io::Result<Option<usize>> {
        let wants = |tls: &&mut Connection| self.side.may_have_data && tls.wants_read();
        let Some(tls) = self.tls.as_mut().filter(wants) else {
            return Ok(None);
        };
        let count = ready(tls.read_tls(&mut self.side))?;
        if let Err(error) = tls.process_new_packets() {
            // The alert tells the peer that another attempt is of no use.
            let _ = tls.write_tls(&mut self.side);
            return Err(io::Error::new(ErrorKind::InvalidData, error));
        }
        Ok(count)
    }

    pub fn flush(&mut self) -> io::Result<bool> {
        let mut has_moved = false;
        while let Some(tls) = self.tls.as_mut().filter(|it| it.wants_write())
            && ready(tls.write_tls(&mut self.side))?.is_some()
        {
            has_moved = true;
        }
        Ok(has_moved)
    }

    /// Takes the handshake one step further. Returns `None` once it is over, and else whether
    /// anything moved.
    pub fn shake_hands(&mut self) -> io::Result<Option<bool>> {
        if self.is_open()? {
            return Ok(None);
        }
        let (has_sent, received) = (self.flush()?, self.receive()?);
        match received {
            Some(0) => Err(io::Error::other("the server does not take connections")),
            _ => Ok(Some(has_sent || received.is_some())),
        }
    }
}

/// A connection that has been set up at both sides.
pub struct Pipe {
    pub local: Side,
    pub remote: Remote,
    /// Whether the remote side was the last to send data.
    owes_answer: bool,
    moved: Instant,
}

impl Pipe {
    pub fn new(local: Side, remote: Remote) -> Self {
        Self {
            local,
            remote,
            owes_answer: false,
            moved: Instant::now(),
        }
    }

    pub fn is_over(&self) -> bool {
        let has_output = self.remote.tls.as_ref().is_some_and(|it| it.wants_write());
        self.local.has_ended && self.remote.side.has_ended && !has_output
    }

    /// At an exit: whether a request seems to be in flight.
    pub fn is_busy(&self) -> bool {
        self.owes_answer || self.moved.elapsed() < QUIET
    }

    /// Moves at most one chunk in each direction. Returns whether anything moved.
    pub fn step(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        let (local, remote) = (&mut self.local, &mut self.remote);
        if remote.tls.is_none() {
            let has_come = remote.side.pass_to(local, buffer)?;
            return Ok(has_come | local.pass_to(&remote.side, buffer)?);
        }
        let has_received = remote.receive()?.is_some_and(|count| count > 0);
        let has_passed = self.deliver()? | self.collect(buffer)?;
        if has_passed {
            self.moved = Instant::now();
        }
        Ok(self.remote.flush()? || has_received || has_passed)
    }

    /// From the peer to the local side.
    fn deliver(&mut self) -> io::Result<bool> {
        let Remote { side, tls, .. } = &mut self.remote;
        let Some(tls) = tls.as_mut().filter(|_| !side.has_ended) else {
            return Ok(false);
        };
        let mut reader = tls.reader();
        let data = ready(reader.fill_buf())?;
        let Some(count) = data.and_then(|it| side.send_to(&self.local, it)) else {
            return Ok(false);
        };
        reader.consume(count);
        self.owes_answer |= count > 0;
        Ok(true)
    }

    /// From the local side to the peer, once the peer has taken the last chunk.
    fn collect(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        let is_due = !self.local.has_ended && self.local.may_have_data;
        let has_room = |tls: &&mut Connection| is_due && !tls.wants_write();
        let Some(tls) = self.remote.tls.as_mut().filter(has_room) else {
            return Ok(false);
        };
        match ready(self.local.read(buffer))? {
            None => return Ok(false),
            Some(0) => {
                self.local.has_ended = true;
                tls.send_close_notify();
            }
            Some(count) => tls.writer().write_all(&buffer[..count])?,
        }
        self.owes_answer = false;
        Ok(true)
    }
}
