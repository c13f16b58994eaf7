use std::net::{TcpListener, TcpStream};

use super::*;

/// The seconds from the grant to the restart, if the probe fails at `probed` and connections come
/// until `last`.
fn seconds(least: u64, probed: f64, last: f64) -> f64 {
    let mut drain = Drain::new(Duration::from_secs(least));
    let mut times = (0..).map(|tick| (TICK * tick).as_secs_f64());
    let is_over = |now: &f64| drain.tick(*now >= probed, Some((now.min(last) * 100.0) as u64));
    times.find(is_over).unwrap()
}

#[test]
fn a_replica_serves_until_connections_stop_within_its_limits() {
    assert_eq!(seconds(5, 3.0, 0.0), 8.0, "no client");
    assert_eq!(seconds(5, 3.0, 4.0), 8.0, "a quick cluster");
    assert_eq!(seconds(5, 3.0, 15.0), 17.0, "a slow cluster");
    assert_eq!(seconds(5, 3.0, 1000.0), 23.0, "a peer that never stops");
    assert_eq!(seconds(5, 1000.0, 0.0), 35.0, "no probe");
    assert_eq!(seconds(0, 1000.0, 1000.0), 0.0, "no port");
}

#[test]
fn counts_a_connection_that_has_closed_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let before = connections().unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    drop((listener.accept().unwrap(), client));
    assert!(connections().unwrap() > before);
}
