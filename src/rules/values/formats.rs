//! The formats that Kubernetes, registries and OpenBao demand of a text.

use std::net::{IpAddr, Ipv6Addr};

use crate::node::quantity;

pub struct Format {
    /// Completes "… is not ".
    pub name: &'static str,
    pub help: &'static str,
    pub accepts: fn(&str) -> bool,
}

const SUBDOMAIN_RULE: &str = "use at most 253 lower-case letters, digits, dashes and dots; each part starts and ends with a letter or a digit";

pub const LABEL: Format = Format {
    name: "a name that Kubernetes accepts here",
    help: "use at most 63 lower-case letters, digits and inner dashes",
    accepts: is_label,
};

pub const OBJECT_NAME: Format = Format {
    name: "the name of a Kubernetes object",
    help: SUBDOMAIN_RULE,
    accepts: is_subdomain,
};

/// The empty name asks for a volume with no class.
pub const STORAGE_CLASS: Format = Format {
    name: "the name of a storage class",
    help: "use a name that `kubectl get storageclass` shows, in lower case and with no spaces",
    accepts: |name| name.is_empty() || is_subdomain(name),
};

/// DNS ignores case, and the manifests have the name in lower case.
pub const HOST_NAME: Format = Format {
    name: "a host name that Kubernetes accepts",
    help: "use letters, digits, dots and inner dashes, with no `_` and no final dot",
    accepts: |name| is_subdomain(&name.to_ascii_lowercase()),
};

pub const DOMAIN: Format = Format {
    name: "a DNS domain",
    help: "use letters, digits, dots and inner dashes, as in `cluster.local`",
    accepts: |name| (HOST_NAME.accepts)(name.strip_suffix('.').unwrap_or(name)),
};

pub const ENDPOINT: Format = Format {
    name: "an IP address with a port",
    help: "`kubectl get endpointslice kubernetes --namespace default` has both; write them as `10.0.0.10:6443` or `[fd00::a]:6443`",
    accepts: |text| text.parse::<std::net::SocketAddr>().is_ok(),
};

pub const ADDRESS: Format = Format {
    name: "an IP address",
    help: "use one such as `10.0.0.5` or `fd00::5`, with no zone and no leading zeros",
    accepts: |text| text.parse::<IpAddr>().is_ok(),
};

pub const CIDR: Format = Format {
    name: "a range of addresses",
    help: "give an address and the length of its prefix, as in `10.0.0.0/8`; one address is `10.0.0.1/32` or `fd00::1/128`",
    accepts: |text| {
        let (address, length) = text.split_once('/').unwrap_or_default();
        match (address.parse(), number(length)) {
            (Ok(IpAddr::V4(_)), Some(length)) => length <= 32,
            (Ok(IpAddr::V6(_)), Some(length)) => length <= 128,
            _ => false,
        }
    },
};

pub const AMOUNT: Format = Format {
    name: "a quantity",
    help: "use a number that is not negative, with no space and a suffix such as `Mi`, `Gi`, `M`, `G` or `m`: `512Mi`, not `512MB`",
    accepts: |text| quantity::parse(text).is_some_and(|amount| amount >= 0.0),
};

pub const SIZE: Format = Format {
    name: "the size of a volume",
    help: "use a number above zero, with no space and a suffix such as `Mi`, `Gi`, `Ti` or `G`: `10Gi`, not `10GB`",
    accepts: |text| quantity::parse(text).is_some_and(|amount| amount > 0.0),
};

pub const SECRET_KEY: Format = Format {
    name: "the key of a Secret",
    help: "use at most 253 letters, digits, `-`, `_` and `.`, and do not start with `..`",
    accepts: |key| {
        (1..=253).contains(&key.len())
            && key.chars().all(is_word_part)
            && key != "."
            && !key.starts_with("..")
    },
};

pub const PATH: Format = Format {
    name: "a plain absolute path",
    help: "start with `/`, and leave out `.`, `..`, `//`, a final `/` and control characters",
    accepts: |path| path.strip_prefix('/').is_some_and(is_relative_path),
};

pub const REGISTRY: Format = Format {
    name: "the start of an image's reference",
    help: "use HOST[:PORT][/PATH]; each part of the path is lower-case letters and digits, joined by one `.`, one or two `_`, or dashes",
    accepts: |registry| {
        let mut parts = registry.split('/');
        let first = parts.next().unwrap_or_default();
        // Container runtimes take a first part that looks like no host for a path at Docker Hub.
        let is_host = first.contains(['.', ':']) || first.contains(char::is_uppercase);
        let is_start = if is_host {
            is_authority(first)
        } else {
            is_repository_part(first)
        };
        is_start && parts.all(is_repository_part)
    },
};

pub const SERVER_URL: Format = Format {
    name: "the URL of a server",
    help: "use `https://HOST[:PORT]`, or `http://` for a server with no TLS",
    accepts: |url| {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let authority = rest.split('/').next().unwrap_or_default();
        // Resolvers accept `_` in a name, and a final dot.
        let authority = authority.replace('_', "-").replace(".:", ":");
        ["http", "https"].contains(&scheme)
            && is_authority(authority.trim_end_matches('.'))
            && !url.contains(char::is_whitespace)
    },
};

pub const MOUNT: Format = Format {
    name: "the path of an auth method",
    help: "give the mount as `bao auth list` shows it, such as `kubernetes`, with no `/` at either end",
    accepts: |path| is_relative_path(path) && !path.contains([' ', '?', '#']),
};

pub const POLICY_PATH: Format = Format {
    name: "a path of a policy",
    help: "a path is not empty, and OpenBao forbids `+*`",
    accepts: |path| !path.is_empty() && !path.contains("+*"),
};

pub const CAPABILITY: Format = Format {
    name: "a capability of OpenBao",
    help: "use `create`, `read`, `update`, `patch`, `delete`, `list`, `scan`, `sudo` or `deny`",
    accepts: |name| {
        let known = "create read update patch delete list scan sudo deny";
        known.split(' ').any(|capability| capability == name)
    },
};

pub const VARIABLE: Format = Format {
    name: "the name of a variable",
    help: "a name is not empty and has no `=`",
    accepts: |name| !name.is_empty() && !name.contains('='),
};

pub const QUALIFIED_NAME: Format = Format {
    name: "a key that Kubernetes accepts",
    help: "use at most 63 letters, digits and inner `-`, `_` or `.`, after an optional `domain/`",
    accepts: is_qualified_name,
};

pub const LABEL_VALUE: Format = Format {
    name: "the value of a label",
    help: "use at most 63 letters, digits and inner `-`, `_` or `.`",
    accepts: |value| value.is_empty() || is_word(value),
};

pub const ROUTE_HOST: Format = Format {
    name: "the host name of a route",
    help: "use a name in lower case, such as `example.org` or `*.example.org`, with no port",
    accepts: |host| {
        let is_address = host.chars().all(|c| c.is_ascii_digit() || c == '.');
        !is_address && is_subdomain(host.strip_prefix("*.").unwrap_or(host))
    },
};

pub const ROUTE_PATH: Format = Format {
    name: "the prefix of a URL's path",
    help: "start with `/`, and use no `//`, `.`, `..`, `%` or space",
    accepts: |path| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "/-._~!$&'()*+,;=:@".contains(c);
        path.starts_with('/')
            && !path.contains("//")
            && path.chars().all(is_allowed)
            && path.split('/').all(|part| part != "." && part != "..")
    },
};

/// A DNS label of RFC 1123.
pub fn is_label(name: &str) -> bool {
    name.len() <= 63 && is_subdomain_part(name)
}

/// Kubernetes limits the length of the whole name, and not that of a part.
pub fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_subdomain_part)
}

fn is_subdomain_part(part: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !part.is_empty() && part.trim_matches('-') == part && part.chars().all(is_allowed)
}

/// The key of a label or the name of a resource: a word, after an optional `domain/`.
pub fn is_qualified_name(name: &str) -> bool {
    match name.split_once('/') {
        Some((domain, word)) => is_subdomain(domain) && is_word(word),
        None => is_word(name),
    }
}

pub fn is_word(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(is_word_part)
}

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

fn is_relative_path(path: &str) -> bool {
    !path.contains(char::is_control) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// Decimal digits, with no sign and no leading zero.
fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|n: &u32| n.to_string() == text)
}

/// `HOST[:PORT]`, where an IPv6 address stands in brackets.
fn is_authority(text: &str) -> bool {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, number(port)),
        _ => (text, Some(443)),
    };
    let is_host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => (HOST_NAME.accepts)(host),
    };
    is_host && port.is_some_and(|port| (1..=65535).contains(&port))
}

/// One part of a repository's name, by the OCI distribution specification.
fn is_repository_part(part: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator =
        |text: &str| matches!(text, "." | "_" | "__") || text.chars().all(|c| c == '-');
    part.starts_with(is_alphanumeric)
        && part.ends_with(is_alphanumeric)
        && part.split(is_alphanumeric).all(is_separator)
}
