//! Who may reach the pods, and by which ways.

use super::formats::{CIDR, LABEL, OBJECT_NAME, ROUTE_HOST, ROUTE_PATH};
use super::{Values, k8s, pods, suggest};
use crate::analysis::pods::Pod;
use crate::node::{Ingress, Protocol, Sources};

pub(super) fn check(values: &mut Values) {
    let settings = &values.node().k8s;
    // `invalid-name` covers the namespaces of `served.sources`.
    let cidrs = &settings.served.sources.cidrs;
    values.texts(&k8s(&["served", "sources", "cidrs"]), cidrs, &CIDR);
    for (name, port) in &settings.served.ports {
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
    if let Some(Sources { cidrs, namespaces }) = sources {
        values.texts(&[option, &["cidrs"]].concat(), cidrs, &CIDR);
        values.texts(&[option, &["namespaces"]].concat(), namespaces, &LABEL);
    }
}

fn ingress(values: &mut Values, name: &str, ingress: &Ingress) {
    let at = |field| k8s(&["ingress", name, field]);
    values.key(&k8s(&["ingress", name]), &LABEL);
    values.text(&at("host"), &ingress.host, &ROUTE_HOST);
    values.text(&at("path"), &ingress.path, &ROUTE_PATH);
    values.texts(&at("className"), &ingress.class_name, &OBJECT_NAME);
    values.texts(&at("tlsSecret"), &ingress.tls_secret, &OBJECT_NAME);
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
    let pod = Pod::all(values.node())
        .into_iter()
        .find(|pod| pod.name == ingress.pod);
    let ports = pod.map(|pod| pod.request.ports).unwrap_or_default();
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
