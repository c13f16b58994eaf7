//! Keeps a unit off the network, which it shares with the rest of its pod.
//!
//! Only a privileged process could give it a network of its own, and a daemon that gets no socket at
//! all may not start. So the kernel hands each request for an IP socket to the runner. That answers
//! with a TCP socket which signs its packets, as `TCP_MD5SIG` does, and drops all that lack its key.

// No safe wrapper exists for these calls.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;
use std::{fs, thread};

use nix::libc;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use systemd_unit::Verdict;

use super::filter::{self, Argument, Rule};

/// Makes this process ask for its IP sockets. Returns the file at which the questions arrive, or
/// `None` before Linux 5.19.
pub fn redirect() -> Option<OwnedFd> {
    let ask = |family| Rule("socket", vec![Argument::Is(0, family as u32)], Verdict::Ask);
    let mut filter = filter::compile(
        &[libc::AF_INET, libc::AF_INET6].map(ask),
        Verdict::Allow,
        &[],
    );
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr().cast(),
    };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    rustix::thread::set_no_new_privs(true).ok()?;
    // SAFETY: the program outlives the call, and a result that is not negative is a new file.
    unsafe {
        let file = libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        );
        (file >= 0).then(|| OwnedFd::from_raw_fd(file as i32))
    }
}

/// Answers until the last process that could ask has ended. With `has_loopback`, all sockets of this
/// runner have one key, so the unit can talk to itself.
pub fn answer(questions: OwnedFd, has_loopback: bool) {
    thread::spawn(move || {
        loop {
            let mut files = [PollFd::new(&questions, PollFlags::IN)];
            match poll(&mut files, None) {
                Err(Errno::INTR) => {}
                Ok(_) if files[0].revents().contains(PollFlags::IN) => {
                    // It fails only if the process has gone meanwhile.
                    let _ = answer_one(&questions, has_loopback);
                }
                _ => return,
            }
        }
    });
}

fn answer_one(questions: &OwnedFd, has_loopback: bool) -> io::Result<()> {
    // SAFETY: the structure holds only numbers, and the kernel demands that they are 0.
    let mut question: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    control(questions, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut question)?;
    let [family, kind, protocol, ..] = question.data.args.map(|it| it as i32);
    let given = socket(family, kind, protocol, has_loopback).and_then(|socket| {
        let mut gift = libc::seccomp_notif_addfd {
            id: question.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: socket.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: (kind & libc::SOCK_CLOEXEC) as u32,
        };
        control(questions, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift)
    });
    let Err(error) = given else {
        return Ok(());
    };
    let is_full = error.raw_os_error() == Some(libc::EMFILE);
    let mut refusal = libc::seccomp_notif_resp {
        id: question.id,
        val: 0,
        error: -if is_full {
            libc::EMFILE
        } else {
            libc::EAFNOSUPPORT
        },
        flags: 0,
    };
    control(questions, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut refusal)
}

fn socket(family: i32, kind: i32, protocol: i32, has_loopback: bool) -> io::Result<OwnedFd> {
    static KEY: OnceLock<Vec<u8>> = OnceLock::new();
    let plain_kind = kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    if plain_kind != libc::SOCK_STREAM || ![0, libc::IPPROTO_TCP].contains(&protocol) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let flags =
        SocketFlags::CLOEXEC | SocketFlags::from_bits_truncate(kind as u32) & SocketFlags::NONBLOCK;
    let socket = socket_with(
        AddressFamily::from_raw(family as u16),
        SocketType::STREAM,
        flags,
        None,
    )?;
    // No packet leaves the pod, and a connection that nobody answers fails in three seconds.
    set(&socket, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, b"lo")?;
    set(
        &socket,
        libc::IPPROTO_TCP,
        libc::TCP_SYNCNT,
        &1_i32.to_ne_bytes(),
    )?;

    let new = fs::read("/proc/sys/kernel/random/uuid")?;
    let key = if has_loopback {
        KEY.get_or_init(|| new)
    } else {
        &new
    };
    // `struct tcp_md5sig`: an address, the flag that its prefix of length 0 counts, and the key.
    let mut signature = [0; 216];
    signature[..2].copy_from_slice(&(family as u16).to_ne_bytes());
    signature[128] = 1;
    signature[130..132].copy_from_slice(&(key.len() as u16).to_ne_bytes());
    signature[136..][..key.len()].copy_from_slice(key);
    set(&socket, libc::IPPROTO_TCP, libc::TCP_MD5SIG_EXT, &signature)?;
    if family == libc::AF_INET6 {
        // This makes the address `::ffff:0.0.0.0`, which stands for the peers of IPv4.
        signature[18..20].fill(0xFF);
        set(&socket, libc::IPPROTO_TCP, libc::TCP_MD5SIG_EXT, &signature)?;
    }
    Ok(socket)
}

fn control<T>(file: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    // SAFETY: each caller passes the structure that its request names.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), request, argument) };
    Ok(nix::errno::Errno::result(status).map(drop)?)
}

fn set(socket: &OwnedFd, level: i32, option: i32, value: &[u8]) -> io::Result<()> {
    let (start, length) = (value.as_ptr().cast(), value.len() as u32);
    // SAFETY: the kernel reads no more than `length` bytes.
    let status = unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, start, length) };
    Ok(nix::errno::Errno::result(status).map(drop)?)
}
