//! `unserved-port` for a range of ports. A Service cannot have one, but only each of its ports.

use crate::analysis::{Member, Split};
use crate::finding::{Code, Finding, Site};
use crate::node::{OpenedRange, Port, Protocol, System};

pub fn check(split: &Split, system: &System, members: &[&Member]) -> Vec<Finding> {
    let ranges = system.opened_ranges.iter();
    let open = ranges.filter(|_| split.node.firewall.enable);
    open.filter_map(|it| report(split, members, it)).collect()
}

fn report(split: &Split, members: &[&Member], range: &OpenedRange) -> Option<Finding> {
    let &OpenedRange {
        protocol, from, to, ..
    } = range;
    let is_in = |port: &u16| (from..=to).contains(port);
    let mut daemons = members.iter().filter(|it| !it.is_job);
    let server = match &range.file {
        Some(file) => Some(daemons.find(|it| {
            let service = split.node.systemd_services.get(it.name);
            service.is_some_and(|it| it.files.contains(file))
        })?),
        None => daemons.find(|it| it.footprint.bare_numbers.contains(&from)),
    };
    // The range may be there only for ports that are served, or that `unserved` reports.
    let mut stated = members.iter().flat_map(|it| it.footprint.ports());
    let is_served = |port| split.served.contains_key(&Port { port, protocol });
    let is_for_those =
        (from..=to).any(is_served) || protocol == Protocol::Tcp && stated.any(|it| is_in(&it));
    if (from..=to).all(is_served) || server.is_none() && is_for_those {
        return None;
    }
    let (protocol, name) = (protocol.as_str(), server.map_or("firewall", |it| it.name));
    let whose = server.map_or(String::new(), |it| {
        format!(" of `{}` {}", it.name, it.in_pods())
    });
    let message = format!(
        "the firewall is open for the {protocol} ports {from}-{to}{whose}, but no Service leads to them"
    );
    let option = format!("allowed{protocol}PortRanges");
    let finding = Finding::warning(Code::UnservedPort, name, message)
        .about(format!("{from}-{to}/{}", protocol.to_lowercase()))
        .label(Site::option(&["networking", "firewall", &option]), "opened here")
        .help("a Service has no ranges. Have the server use one port or a few, and add each to `fediversity.k8s.served.ports`");
    Some(match server {
        Some(server) => server.label(finding, "nothing reaches these ports"),
        None => finding,
    })
}
