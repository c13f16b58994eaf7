//! Whether the pod takes connections at a port.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Result, ensure};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Port {
    pub port: u16,
    pub protocol: Protocol,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    Tcp,
    Udp,
}

pub fn ensure_bound(ports: &[Port]) -> Result<()> {
    for port in ports {
        ensure!(
            port.is_bound(),
            "nothing listens at port {} on an address that other pods reach",
            port.port
        );
    }
    Ok(())
}

impl Port {
    fn is_bound(self) -> bool {
        // The kernel's codes for a socket that listens, and for one that is not connected.
        let (tables, state) = match self.protocol {
            Protocol::Tcp => (["/proc/net/tcp", "/proc/net/tcp6"], "0A"),
            Protocol::Udp => (["/proc/net/udp", "/proc/net/udp6"], "07"),
        };
        // A kernel without IPv6 lacks the second table.
        let rows = (tables.into_iter().flat_map(File::open))
            .flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
        rows.filter_map(|row| local_address(&row, state))
            .any(|(ip, port)| port == self.port && !ip.to_canonical().is_loopback())
    }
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
mod tests {
    use std::net::{TcpListener, UdpSocket};

    use super::*;

    #[test]
    fn a_port_is_bound_only_off_loopback_and_in_its_protocol() {
        let is_bound = |port, protocol| ensure_bound(&[Port { port, protocol }]).is_ok();
        for (address, expected) in [("0.0.0.0:0", true), ("127.0.0.1:0", false)] {
            let tcp = TcpListener::bind(address).unwrap();
            let port = tcp.local_addr().unwrap().port();
            assert_eq!(is_bound(port, Protocol::Tcp), expected);
            assert!(!is_bound(port, Protocol::Udp));

            let udp = UdpSocket::bind(address).unwrap();
            let port = udp.local_addr().unwrap().port();
            assert_eq!(is_bound(port, Protocol::Udp), expected);
        }
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn reads_ipv6_rows() {
        let row = "0: 00000000000000000000000001000000:1F90 0:0000 0A";
        let loopback = Ipv6Addr::LOCALHOST.into();
        assert_eq!(local_address(row, "0A"), Some((loopback, 8080)));
        assert_eq!(local_address(row, "07"), None);
    }
}
