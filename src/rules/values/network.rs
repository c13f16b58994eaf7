//! Who may reach the pods, and by which ways.

use super::formats::{CIDR, Format, LABEL, OBJECT_NAME, ROUTE_HOST, ROUTE_PATH, is_label};
use super::{Values, k8s, pods, suggest};
use crate::node::{Ingress, MAIN, Protocol, ServiceType, Sources};

pub(super) fn check(values: &mut Values) {
    let settings = &values.node().k8s;
    // `invalid-name` covers the namespaces of `served.sources`.
    let cidrs = &settings.served.sources.cidrs;
    values.texts(&k8s(&["served", "sources", "cidrs"]), cidrs, &CIDR);
    nodes(
        values,
        &k8s(&["served", "sources", "nodes"]),
        &settings.served.sources,
    );
    for (name, port) in &settings.served.ports {
        service(values, name, port.kind);
        owner(values, name, &port.pod);
        sources(
            values,
            &k8s(&["served", "ports", name, "sources"]),
            &port.sources,
        );
    }
    for (name, entry) in &settings.ingress {
        ingress(values, name, entry);
    }
    let monitor = &settings.pod_monitor;
    pods::own_labels(values, &k8s(&["podMonitor", "labels"]), &monitor.labels);
    values.texts(
        &k8s(&["podMonitor", "namespaces"]),
        &monitor.namespaces,
        &LABEL,
    );
}

fn sources(values: &mut Values, option: &[&str], sources: &Option<Sources>) {
    if let Some(sources) = sources {
        let at = |field| [option, &[field]].concat();
        values.texts(&at("cidrs"), &sources.cidrs, &CIDR);
        values.texts(&at("namespaces"), &sources.namespaces, &LABEL);
        nodes(values, &at("nodes"), sources);
    }
}

fn nodes(values: &mut Values, option: &[&str], sources: &Sources) {
    const NODE: Format = Format {
        name: "the name of a node",
        help: "use its host name, or `NAMESPACE/NAME`",
        accepts: |text| text.splitn(2, '/').all(is_label),
    };
    values.texts(option, &sources.nodes, &NODE);
}

/// The Service `<node>` finds a port by its name among all pods that serve one.
fn owner(values: &mut Values, name: &str, pod: &String) {
    let (node, option) = (values.node(), k8s(&["served", "ports", name, "pod"]));
    values.pods(&option, [pod]);
    let mut serving = node
        .k8s
        .served
        .ports
        .values()
        .map(|it| &it.pod)
        .filter(|it| *it != MAIN);
    let has_name = |role: &&String| {
        node.roles
            .get(*role)
            .is_some_and(|it| it.ports.contains_key(name))
    };
    if let Some(role) = serving.find(has_name) {
        let message =
            format!("the served port `{name}` has the name of a port of the role `{role}`");
        values.refuse(&option, pod, message, "rename one of them");
    }
}

/// The Service of a port that leads into the cluster needs a name of its own.
fn service(values: &mut Values, port: &str, kind: ServiceType) {
    let (node, Some(suffix)) = (values.node(), kind.suffix()) else {
        return;
    };
    let name = format!("{}-{suffix}", node.name);
    if node.roles.contains_key(suffix) || name.len() > 63 {
        let message = format!("the Service `{name}` has the name of a role, or too long a one");
        let option = k8s(&["served", "ports", port, "type"]);
        let help = "rename the role, or shorten the host name";
        values.refuse(&option, &format!("{kind:?}"), message, help);
    }
}

fn ingress(values: &mut Values, name: &str, ingress: &Ingress) {
    let at = |field| k8s(&["ingress", name, field]);
    values.key(&k8s(&["ingress", name]), &LABEL);
    values.text(&at("host"), &ingress.host, &ROUTE_HOST);
    values.text(&at("path"), &ingress.path, &ROUTE_PATH);
    values.texts(&at("className"), &ingress.class_name, &OBJECT_NAME);
    values.texts(&at("tlsSecret"), &ingress.tls_secret, &OBJECT_NAME);
    values.texts(&at("issuer"), &ingress.issuer, &OBJECT_NAME);
    pods::annotations(values, &at("annotations"), &ingress.annotations);
    sources(values, &at("sources"), &ingress.sources);
    if let Some((namespace, gateway)) = ingress.gateway() {
        if let Some(namespace) = namespace {
            values.text(&at("gateway"), namespace, &LABEL);
        }
        values.text(&at("gateway"), gateway, &OBJECT_NAME);
        for (field, value) in [
            ("className", &ingress.class_name),
            ("tlsSecret", &ingress.tls_secret),
            ("issuer", &ingress.issuer),
        ] {
            if let Some(value) = value {
                let message = format!(
                    "the route `{name}` has a Gateway, so its `{field}` would have no effect"
                );
                values.refuse(
                    &at(field),
                    value,
                    message,
                    "remove it: the Gateway has the class and the certificate",
                );
            }
        }
    }
    values.pods(&at("pod"), [&ingress.pod]);
    let node = values.node();
    let ports = node.ports_of(ingress.answering_pod(&node.k8s));
    let port = &ingress.port;
    if ports
        .get(port)
        .is_none_or(|it| it.protocol != Protocol::Tcp)
    {
        let message = format!("the pod `{}` serves no TCP port `{port}`", ingress.pod);
        let help = suggest(
            port,
            ports.keys(),
            "add it to `served.ports`, or to the role's `ports`",
        );
        values.refuse(&at("port"), port, message, &help);
    }
}
