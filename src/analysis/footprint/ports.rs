//! The ports of a footprint. The key of an address tells whether the unit listens or connects.

use std::sync::LazyLock;

use crate::analysis::programs::PROGRAMS;
use std::collections::BTreeMap;
use std::net::IpAddr;

use super::mentions::{Mention, UnitPart};
use super::{Footprint, PathUse, Remote, Resource, Server, Use};
use crate::node::units::NodeUnit;

const HOST_WORDS: [&str; 8] = [
    "host",
    "hostname",
    "addr",
    "address",
    "addresses",
    "server",
    "ip",
    "h",
];
const PORT_WORDS: [&str; 2] = ["port", "p"];
/// Words of a key that is about the unit itself, as in `HTTP_PORT`.
static OWN_WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let general = ["http", "https", "web", "app", "service", "grpc", "b"];
    [&general[..], &PROGRAMS.own_port_words].concat()
});
/// Words of a key whose address the unit tells others, or compares, and never calls.
const PUBLIC_WORDS: [&str; 12] = [
    "base", "public", "root", "origin", "origins", "external", "site", "domain", "allowed",
    "trusted", "cors", "redirect",
];

/// An address at which a unit is told to listen. Its host and its port may stand in two settings.
#[derive(Clone, Debug)]
pub struct Listener {
    /// Empty where only a port is given.
    pub host: String,
    pub port: Option<u16>,
    pub source: UnitPart,
    /// Whether its key says "listen" or "bind", where `host` could also be a name for others to use.
    pub is_explicit: bool,
}

impl Listener {
    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }

    /// Whether the host is one certain address of an interface, which no pod has.
    pub fn is_static(&self) -> bool {
        let is_special = |it: IpAddr| it.is_loopback() || it.is_unspecified() || it.is_multicast();
        self.host.parse().is_ok_and(|address| !is_special(address))
    }
}

impl Footprint {
    /// The ports that it serves.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.provides.iter().filter_map(|resource| match resource {
            Resource::Port(port) => Some(*port),
            Resource::Path(_) => None,
        })
    }

    /// Whether it is told to listen at an address that other pods can reach.
    pub fn is_open(&self) -> bool {
        self.listeners
            .iter()
            .any(|it| !it.host.is_empty() && !it.is_loopback())
    }

    /// The listeners that tell at which hosts it serves `port`.
    pub fn hosts_at(&self, port: u16) -> Vec<&Listener> {
        let is_bare = |it: &Listener| it.port == Some(port) && it.host.is_empty();
        let takes_any_host = self.listeners.iter().any(is_bare)
            || (self.provides.contains(&Resource::Port(port))
                && self.listeners.iter().all(|it| it.port != Some(port)));
        let applies = |it: &&Listener| it.port.map_or(takes_any_host, |own| own == port);
        let mut hosts: Vec<_> = self.listeners.iter().filter(applies).collect();
        hosts.retain(|it| !it.host.is_empty());
        if hosts.iter().any(|it| it.is_explicit) {
            hosts.retain(|it| it.is_explicit);
        }
        hosts
    }
}

/// The first mention of a host and of a port, by their group and the rest of their key.
type Partners<'a> = BTreeMap<(usize, Vec<&'a str>, Half), &'a Mention>;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Half {
    Host,
    Port,
}

fn partners(mentions: &[Mention]) -> Partners<'_> {
    let mut partners = Partners::new();
    for mention in mentions {
        for (half, words) in [(Half::Host, &HOST_WORDS[..]), (Half::Port, &PORT_WORDS)] {
            if mention.ends_in(words) {
                partners
                    .entry((mention.group, stem(mention), half))
                    .or_insert(mention);
            }
        }
    }
    partners
}

struct Address<'a> {
    mention: &'a Mention,
    scheme: Option<&'a str>,
    /// Empty where only a port is given.
    host: &'a str,
    port: Option<u16>,
}

pub fn add(footprint: &mut Footprint, unit: &NodeUnit, mentions: &[Mention]) {
    let server = Server::of(unit);
    let mut names_own_port = false;
    let partners = partners(mentions);
    for address in mentions
        .iter()
        .flat_map(|mention| addresses(mention, &partners))
    {
        let Address {
            mention,
            scheme,
            host,
            port,
        } = address;
        let schemes = scheme.iter().flat_map(|scheme| scheme.split('+'));
        let hints: Vec<_> = schemes
            .map(str::to_owned)
            .chain(mention.key.iter().cloned())
            .collect();
        let usual_port = hints
            .iter()
            .find_map(|word| Some(Server::named(word)?.port));
        // `psql -p 5432` and `HOST=localhost PORT=5432` connect, where `PORT=5432` alone listens.
        let is_client_port = (mention.is_argument() || !host.is_empty())
            && port
                .and_then(Server::at)
                .is_some_and(|at| Some(at) != server);
        let may_listen = scheme.is_none() && !is_client_port && !unit.is_oneshot();
        if mention.says_listen() || (may_listen && is_own(mention, unit)) {
            if mention.is_borrowed {
                continue;
            }
            names_own_port |= port.is_some();
            if port != Some(0) {
                footprint.provides.extend(port.map(Resource::Port));
                footprint.listeners.push(Listener {
                    host: host.to_owned(),
                    port,
                    source: mention.source.clone(),
                    is_explicit: mention.says_listen(),
                });
            }
        } else if host.is_empty() {
            // A port with no host, under a key such as `ROCKET_PORT`, may still be its own.
            let may_be_own =
                |it: &u16| may_listen && !mention.is_borrowed && Server::at(*it).is_none();
            footprint.bare_numbers.extend(port.filter(may_be_own));
        } else if mention.has_word(&PUBLIC_WORDS) {
            continue;
        } else if is_loopback(host) || (scheme.is_some() && ["0.0.0.0", "::"].contains(&host)) {
            if let Some(port) = port.or(usual_port) {
                footprint.uses.push(Use {
                    resource: Resource::Port(port),
                    source: mention.source.clone(),
                    access: PathUse::Unknown,
                });
            }
        } else {
            let host = host.to_owned();
            let port = port.or(usual_port);
            footprint.remotes.push(Remote { host, port, hints });
        }
    }
    if let Some(server) = server.filter(|server| !names_own_port || !server.stores_data()) {
        footprint.provides.insert(Resource::Port(server.port));
    }
    if let Some(server) = server {
        let port = footprint.ports().next().unwrap_or(server.port);
        footprint.sockets.extend(server.socket(port));
    }
    if !unit.is_oneshot() {
        let numbers = mentions
            .iter()
            .filter(|mention| mention.is_argument())
            .filter_map(|mention| mention.value.parse().ok());
        footprint
            .bare_numbers
            .extend(numbers.filter(|&number: &u16| number > 1024));
    }
}

/// The addresses in a mention. A host takes its port from the mention that differs only in that word.
fn addresses<'a>(mention: &'a Mention, partners: &Partners<'a>) -> Vec<Address<'a>> {
    let partner = |half| partners.get(&(mention.group, stem(mention), half));
    let is_port = |mention: &Mention| mention.value.parse::<u16>().is_ok();
    if is_port(mention) {
        let is_setting = matches!(mention.source, UnitPart::Setting(_));
        let is_listen =
            mention.says_listen() && (is_setting || mention.ends_in(&["listen", "bind"]));
        let has_host = partner(Half::Host).is_some_and(|host| is_host(&host.value));
        let stands_alone = is_listen || (mention.ends_in(&PORT_WORDS) && !has_host);
        let port = mention.value.parse().ok();
        let address = Address {
            mention,
            scheme: None,
            host: "",
            port,
        };
        return stands_alone.then_some(address).into_iter().collect();
    }
    // In a file, `host all all …` is a rule that happens to start with such a word.
    let is_rule = matches!(mention.source, UnitPart::File { .. })
        && mention.value.contains(' ')
        && !mention.says_listen();
    let names_host =
        !is_rule && (mention.ends_in(&HOST_WORDS) || mention.ends_in(&["listen", "bind"]));
    let tokens = mention
        .value
        .split(|c: char| c.is_whitespace() || "\"'`;,()=".contains(c));
    let address = |token: &'a str| {
        let (scheme, host, port) = split_address(token)?;
        let is_address = scheme.is_some() || names_host || (port.is_some() && is_loopback(host));
        let given = || {
            partner(Half::Port)
                .filter(|_| names_host)?
                .value
                .parse()
                .ok()
        };
        let port = port.or_else(given);
        is_address.then_some(Address {
            mention,
            scheme,
            host,
            port,
        })
    };
    tokens.filter_map(address).collect()
}

/// The scheme, host and port of `scheme://user@host:port/path`, of which only the host or the port must be there.
fn split_address(token: &str) -> Option<(Option<&str>, &str, Option<u16>)> {
    let (scheme, rest) = match token.split_once("://") {
        Some((scheme, rest)) => (scheme.rsplit(':').next(), rest),
        None => (None, token),
    };
    let (authority, query) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    // In `postgresql://localhost/name?host=/run/postgresql` the socket wins.
    if query.ends_with("host") || query.ends_with("socket") {
        return None;
    }
    let authority = authority.rsplit('@').next()?;
    let authority = ["tcp:", "TCP:"]
        .iter()
        .find_map(|kind| authority.strip_prefix(kind))
        .unwrap_or(authority);
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if authority.parse::<IpAddr>().is_err() && !port.ends_with(']') => {
            (host, Some(port.parse().ok()?))
        }
        _ => (authority, None),
    };
    let host = host.trim_matches(['[', ']']);
    (is_host(host) || (host.is_empty() && port.is_some())).then_some((scheme, host, port))
}

fn is_host(text: &str) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "-_.:*[]".contains(c);
    !text.is_empty() && !text.starts_with('-') && text != "unix" && text.chars().all(is_legal)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.ends_with(".localhost")
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The key without the words for host and port: `db` for `DB_HOST` and `DB_PORT`.
fn stem(mention: &Mention) -> Vec<&str> {
    let words = mention.key.iter().map(String::as_str);
    words
        .filter(|word| !HOST_WORDS.contains(word) && !PORT_WORDS.contains(word))
        .collect()
}

/// Whether the key names nothing but the unit itself.
fn is_own(mention: &Mention, unit: &NodeUnit) -> bool {
    let is_own = |word: &&str| {
        OWN_WORDS.contains(word)
            || unit
                .name
                .split(['-', '_', '@', '.'])
                .any(|part| part == *word)
    };
    !mention.key.is_empty() && !mention.ends_in(&["server"]) && stem(mention).iter().all(is_own)
}
