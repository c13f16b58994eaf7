//! The runner's end of the socket.

use std::fs::File;
use std::io::{IoSliceMut, Write, stdout};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixDatagram;

use anyhow::Result;
use pod_spec::native::Container;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::{holder, message};

/// The rest of a longer message is cut off.
const LONGEST: usize = 256 * 1024;
/// So many messages are read at once, so that a flood does not keep the runner from its unit.
const BATCH: usize = 1024;

pub struct Reader {
    socket: UnixDatagram,
    buffer: Vec<u8>,
}

impl Reader {
    pub fn open(container: &Container) -> Result<Option<Self>> {
        let Some(socket) = holder::fetch(container)? else {
            return Ok(None);
        };
        socket.set_nonblocking(true)?;
        let buffer = vec![0; LONGEST];
        Ok(Some(Self { socket, buffer }))
    }

    /// Writes the messages that have come to the container's log.
    pub fn forward(&mut self) {
        for _ in 0..BATCH {
            let Ok((mut length, file)) = receive(self.socket.as_fd(), &mut self.buffer) else {
                return;
            };
            // An entry of the journal that is too large for a datagram comes as a file.
            if let Some(file) = file.filter(|_| length == 0) {
                length = File::from(file).read_at(&mut self.buffer, 0).unwrap_or(0);
            }
            let line = message::line(&self.buffer[..length]);
            // A closed log stops nothing.
            let _ = stdout().write_all(line.as_bytes());
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.forward();
    }
}

impl AsFd for Reader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// The length of the next message, and the file that came with it.
pub fn receive(socket: BorrowedFd, buffer: &mut [u8]) -> Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let buffers = &mut [IoSliceMut::new(buffer)];
    let receive = || recvmsg(socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC);
    let received = rustix::io::retry_on_intr(receive)?;
    let file = control.drain().find_map(|it| match it {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((received.bytes, file))
}
