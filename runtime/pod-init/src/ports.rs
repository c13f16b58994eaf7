//! Whether the pod takes connections at a port.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Result, ensure};
use pod_spec::{Port, Protocol};

pub fn ensure_bound(ports: &[Port]) -> Result<()> {
    for port in ports {
        ensure!(
            is_bound(*port),
            "nothing listens at port {} on an address that other pods reach",
            port.port
        );
    }
    Ok(())
}

fn is_bound(wanted: Port) -> bool {
    // The kernel's codes for a socket that listens, and for one that is not connected.
    let (tables, state) = match wanted.protocol {
        Protocol::Tcp => (["/proc/net/tcp", "/proc/net/tcp6"], "0A"),
        Protocol::Udp => (["/proc/net/udp", "/proc/net/udp6"], "07"),
    };
    // A kernel without IPv6 lacks the second table.
    let rows = tables
        .into_iter()
        .flat_map(File::open)
        .flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
    rows.filter_map(|row| local_address(&row, state))
        .any(|(ip, port)| port == wanted.port && !ip.to_canonical().is_loopback())
}

/// The address is written as 32-bit words in the byte order of the machine.
fn local_address(row: &str, state: &str) -> Option<(IpAddr, u16)> {
    let mut columns = row.split_whitespace();
    let (ip, port) = columns.nth(1)?.split_once(':')?;
    columns.nth(1).filter(|&found| found == state)?;
    let number = u128::from_str_radix(ip, 16).ok()?;
    let word = |index: u32| ((number >> (32 * index)) as u32).to_ne_bytes();
    let ip = match ip.len() {
        8 => Ipv4Addr::from(word(0)).into(),
        _ => Ipv6Addr::from(<[u8; 16]>::try_from([3, 2, 1, 0].map(word).concat()).ok()?).into(),
    };
    Some((ip, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests;
