//! The entries of `bridges`.

use std::collections::BTreeMap;

use super::formats::{Format, PATH, is_label};
use super::{Values, k8s, suggest};
use crate::node::{Bridge, Placement, Placements};

const NAME: Format = Format {
    name: "the name of a bridge",
    help: "use at most 50 lower-case letters, digits and inner dashes",
    accepts: |name| name.len() <= 50 && is_label(name),
};

const SOCKET: Format = Format {
    name: "a socket that a bridge can carry",
    help: "give the whole path of the socket, which is below /run and has at most 107 bytes",
    accepts: |path| (PATH.accepts)(path) && path.starts_with("/run/") && path.len() <= 107,
};

pub(super) fn check(values: &mut Values) {
    let node = values.node();
    let mut entrances = BTreeMap::new();
    for (name, bridge) in &node.k8s.bridges {
        let (option, at) = (k8s(&["bridges", name]), |field| {
            k8s(&["bridges", name, field])
        });
        values.key(&option, &NAME);
        values.texts(&at("socket"), &bridge.socket, &SOCKET);
        values.pods(&at("pods"), &bridge.pods);
        if bridge.socket.is_some() == bridge.port.is_some() {
            let message = format!("the bridge `{name}` needs either a `socket` or a `port`");
            values.refuse(
                &option,
                name,
                message,
                "set one of them; a server with both takes two bridges",
            );
        }
        has_server(values, &at("unit"), bridge);
        for pod in &bridge.pods {
            let other = entrances.insert((pod, &bridge.socket, bridge.port), name);
            if let Some(other) = other.filter(|other| *other != name) {
                let message = format!(
                    "the bridges `{other}` and `{name}` begin at the same place in `{pod}`"
                );
                values.refuse(&at("pods"), pod, message, "keep one of them");
            }
        }
    }
}

fn has_server(values: &mut Values, option: &[&str], bridge: &Bridge) {
    let (node, unit) = (values.node(), &bridge.unit);
    let placements: &Placements = values.check.placements;
    let (fault, help) = match (node.systemd_services.get(unit), placements.of(unit)) {
        (None, _) => (
            "is no unit of the node",
            suggest(unit, node.systemd_services.keys(), ""),
        ),
        (Some(service), _) if !service.enable => ("is disabled", "remove the bridge".into()),
        (_, Placement::External) => return,
        (_, place @ Placement::Listed(_)) if place.pod().is_some() => return,
        _ => (
            "is not in the list of one pod",
            "put it into `mainUnits`, or into the list of a role".into(),
        ),
    };
    values.refuse(
        option,
        unit,
        format!("the server of a bridge, `{unit}`, {fault}"),
        &help,
    );
}
