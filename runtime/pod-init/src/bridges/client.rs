//! Asks the kernel which user has connected to an entrance.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use pod_spec::Endpoint;
use rustix::net;

pub fn uid(client: &OwnedFd, endpoint: &Endpoint) -> Result<u32> {
    if let Endpoint::Socket(_) = endpoint {
        // rustix cannot be asked: a client of another container has the process id 0, and its type
        // for that cannot hold 0.
        return Ok(getsockopt(client, PeerCredentials)?.uid());
    }
    let theirs = net::getpeername(client)?.context("the client has no address")?;
    let ends = [theirs.try_into()?, net::getsockname(client)?.try_into()?];
    let mapped = ends.map(|end: SocketAddr| match end.ip() {
        IpAddr::V4(ip) => (ip.to_ipv6_mapped(), end.port()).into(),
        IpAddr::V6(_) => end,
    });
    let found = owner("/proc/net/tcp", ends).or_else(|| owner("/proc/net/tcp6", mapped));
    found.context("the client has closed its socket")
}

/// The containers of a pod share their network, so the client's own socket is in this table.
fn owner(table: &str, ends: [SocketAddr; 2]) -> Option<u32> {
    let (table, ends) = (fs::read_to_string(table).ok()?, ends.map(as_in_table));
    table.lines().find_map(|row| {
        let columns: Vec<_> = row.split_whitespace().collect();
        // A socket that was closed has no inode, and shows as root's.
        let is_it = *columns.get(1..3)? == ends && *columns.get(9)? != "0";
        columns.get(7)?.parse().ok().filter(|_| is_it)
    })
}

fn as_in_table(address: SocketAddr) -> String {
    let bytes = match address.ip() {
        IpAddr::V4(ip) => ip.octets().to_vec(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    };
    let word = |it: &[u8]| format!("{:08X}", u32::from_ne_bytes([it[0], it[1], it[2], it[3]]));
    let words: String = bytes.chunks(4).map(word).collect();
    format!("{words}:{:04X}", address.port())
}
