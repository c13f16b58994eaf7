//! The address of a host. It is looked up in another thread, so that a slow answer stops no traffic.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an answer counts as new. The name of a server outside the node may move at a failover.
const FRESH: Duration = Duration::from_secs(1);

pub struct Host {
    name: String,
    /// They are kept while no name server answers.
    addresses: Vec<IpAddr>,
    failures: usize,
    trouble: Option<String>,
    lookup: Option<JoinHandle<io::Result<Vec<IpAddr>>>>,
    asked: Option<Instant>,
}

impl Host {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            addresses: Vec::from_iter(name.parse().ok()),
            failures: 0,
            trouble: None,
            lookup: None,
            asked: None,
        }
    }

    /// `WouldBlock` means that the first answer is still to come.
    pub fn address(&mut self) -> io::Result<IpAddr> {
        if let Some(lookup) = self.lookup.take_if(|it| it.is_finished()) {
            match lookup.join().expect("a lookup does not panic") {
                Ok(addresses) => self.addresses = addresses,
                Err(error) => self.trouble = Some(format!("cannot look up {}: {error}", self.name)),
            }
        }
        if self.addresses.is_empty() {
            self.refresh();
            let trouble = self.trouble.clone().map(io::Error::other);
            return Err(trouble.unwrap_or(io::ErrorKind::WouldBlock.into()));
        }
        Ok(self.addresses[self.failures % self.addresses.len()])
    }

    /// Whether an answer is on its way that is worth a short wait.
    pub fn expects_news(&self) -> bool {
        let is_asking = self.lookup.as_ref().is_some_and(|it| !it.is_finished());
        is_asking && self.asked.is_some_and(|it| it.elapsed() < FRESH / 4)
    }

    pub fn refresh(&mut self) {
        if self.lookup.is_none() && self.asked.is_none_or(|it| it.elapsed() >= FRESH) {
            let name = self.name.clone();
            let find = move || Ok((name, 0).to_socket_addrs()?.map(|it| it.ip()).collect());
            (self.lookup, self.asked) = (Some(thread::spawn(find)), Some(Instant::now()));
        }
    }

    /// The next connection tries the host's next address.
    pub fn has_failed(&mut self) {
        self.failures += 1;
        self.refresh();
    }
}
