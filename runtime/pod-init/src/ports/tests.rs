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
