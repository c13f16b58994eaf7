//! What the pods may reach in a namespace that denies all other egress.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use serde_json::{Value, json};

use super::object::{Object, matching, node_metadata, node_selector};
use crate::analysis::Server;
use crate::plan::Plan;

/// A policy for egress closes all that no policy opens, so only a node that asks for it gets one.
pub fn policy(plan: &Plan) -> Option<Object> {
    let (node, k8s) = (plan.node, &plan.node.k8s);
    let api_servers = k8s.egress.api_servers.iter();
    let api_servers = api_servers.filter_map(|it| it.parse::<SocketAddr>().ok());
    let mut servers: BTreeSet<_> = api_servers.map(|it| (Some(it.ip()), it.port())).collect();
    if servers.is_empty() {
        return None;
    }
    servers.extend(k8s.external.iter().filter_map(|(unit, server)| {
        let port = server.port.or(Server::of_name(unit).map(|it| it.port))?;
        Some((server.host.parse().ok(), port))
    }));
    let ports = plan.pods.iter().flat_map(|it| &it.links.entrances);
    for entrance in ports.filter(|it| it.is_external()) {
        servers.extend(entrance.routes.values().filter_map(|it| match it {
            pod_spec::Endpoint::Port(port) => Some((entrance.host.parse().ok(), *port)),
            pod_spec::Endpoint::Socket(_) => None,
        }));
    }
    servers.extend(k8s.openbao.address.as_deref().and_then(server_of_url));

    let dns = |port: u16| json!(["UDP", "TCP"].map(|it| json!({ "port": port, "protocol": it })));
    let openshift = json!({ "matchLabels": { "kubernetes.io/metadata.name": "openshift-dns" } });
    let own = matching(node_selector(node));
    let mut rules = vec![
        // A cache on the pod's host has an address that no selector matches.
        json!({ "ports": dns(53) }),
        json!({ "ports": dns(5353), "to": [{ "namespaceSelector": openshift }] }),
        json!({ "to": [{ "podSelector": own }] }),
    ];
    rules.extend(servers.into_iter().map(rule));
    Some(json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": node_metadata(node, format!("{}.egress", node.name)),
        "spec": { "podSelector": own, "policyTypes": ["Egress"], "egress": rules },
    }))
}

/// A policy knows no names, so a server without an address is its port at any address.
fn rule((address, port): (Option<IpAddr>, u16)) -> Value {
    let mut rule = json!({ "ports": [{ "port": port, "protocol": "TCP" }] });
    if let Some(address) = address {
        rule["to"] = json!([{ "ipBlock": { "cidr": ipnet::IpNet::from(address).to_string() } }]);
    }
    rule
}

fn server_of_url(url: &str) -> Option<(Option<IpAddr>, u16)> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split('/').next()?;
    let stated = authority.rsplit_once(':');
    let stated = stated.and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = stated.unwrap_or((authority, if scheme == "http" { 80 } else { 443 }));
    Some((host.trim_matches(['[', ']']).parse().ok(), port))
}
