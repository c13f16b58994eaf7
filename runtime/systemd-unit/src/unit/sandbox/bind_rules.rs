//! `SocketBindAllow=` and `SocketBindDeny=`, as far as they are about TCP.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct BindRules {
    allowed: Vec<Rule>,
    denied: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Rule {
    has_family: bool,
    ports: RangeInclusive<u16>,
}

impl Rule {
    fn parse(text: &str) -> Option<Self> {
        let (mut has_family, mut ports) = (false, 0..=u16::MAX);
        for part in text.split(':') {
            match part {
                "ipv4" | "ipv6" => has_family = true,
                "tcp" | "any" => {}
                "udp" => return None,
                _ => {
                    let (first, last) = part.split_once('-').unwrap_or((part, part));
                    ports = first.parse().ok()?..=last.parse().ok()?;
                }
            }
        }
        Some(Self { has_family, ports })
    }
}

impl BindRules {
    pub(super) fn assign(&mut self, key: &str, value: &str) {
        let list = match key {
            "SocketBindAllow" => &mut self.allowed,
            _ => &mut self.denied,
        };
        match value {
            "" => list.clear(),
            _ => list.extend(Rule::parse(value)),
        }
    }

    /// The ports of TCP that no rule closes to both IPv4 and IPv6. `None` is all of them.
    pub fn open_ports(&self) -> Option<impl Iterator<Item = u16>> {
        let denied = || self.denied.iter().filter(|it| !it.has_family);
        denied().next()?;
        Some((0..=u16::MAX).filter(move |port| {
            let has = |rule: &Rule| rule.ports.contains(port);
            *port == 0 || self.allowed.iter().any(has) || !denied().any(has)
        }))
    }
}
