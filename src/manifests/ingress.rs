//! The way of HTTP requests from outside the cluster to a pod: an Ingress, or an HTTPRoute.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::network::admit;
use super::object::{Labels, Object, metadata};
use crate::analysis::pods::{Pod, object_name};
use crate::node::{Ingress, Port, VirtualHost};

pub fn objects(pod: &Pod) -> Vec<Object> {
    let node = pod.node;
    let mut objects = Vec::new();
    for (name, ingress) in node
        .k8s
        .ingress
        .iter()
        .filter(|(_, it)| it.answering_pod(&node.k8s) == pod.name)
    {
        // The rule `invalid-value` reports a port that the pod does not have.
        let Some(&port) = pod.ports().get(&ingress.port) else {
            continue;
        };
        let mut route = metadata(pod, format!("{}-{name}", node.name));
        let annotations = route.annotations.get_or_insert_default();
        annotations.extend(for_controllers(pod, ingress));
        annotations.extend(ingress.annotations.clone());
        objects.push(match ingress.gateway() {
            Some(gateway) => http_route(pod, route, ingress, gateway, port),
            None => classic(pod, route, ingress),
        });
        // No name of a node or a role has a dot, so this one meets no other.
        let policy = format!("{}.ingress-{name}", node.name);
        objects.extend(admit(pod, policy, [(&ingress.admitted(&node.k8s), port)]));
    }
    objects
}

/// What an Ingress can tell its controller only by annotations. A controller ignores those of others.
fn for_controllers(pod: &Pod, ingress: &Ingress) -> Labels {
    let sites = pod.node.facts.values().flat_map(|it| &it.sites);
    let is_meant = |it: &&VirtualHost| it.names.iter().any(|name| ingress.covers(name));
    let mut meant: Vec<_> = sites.clone().filter(is_meant).collect();
    if meant.is_empty() {
        // The web server's default site answers.
        meant.extend(sites);
    }
    let mut annotations = Labels::new();
    let mut set = |key: &str, value: &str| annotations.insert(key.into(), value.into());
    if ingress.gateway.is_some() {
        return annotations;
    }
    if let Some(issuer) = &ingress.issuer {
        set("cert-manager.io/cluster-issuer", issuer);
    }
    let limits = meant.iter().flat_map(|it| &it.upload_limits);
    if let Some(limit) = limits.max_by_key(|it| bytes(it)) {
        set("nginx.ingress.kubernetes.io/proxy-body-size", limit);
        set("nginx.org/client-max-body-size", limit);
    }
    // Others redirect plain HTTP by default, where this one would pass it on as if it were HTTPS.
    if meant.iter().any(|it| it.is_handed_over)
        && (ingress.issuer.is_some() || ingress.tls_secret.is_some())
    {
        set("traefik.ingress.kubernetes.io/router.tls", "true");
    }
    annotations
}

/// A size such as `10m`, where 0 is no limit.
fn bytes(size: &str) -> u64 {
    let digits = size.trim_end_matches(char::is_alphabetic);
    let unit = size[digits.len()..].to_ascii_lowercase();
    let power = ["", "k", "m", "g"].iter().position(|it| *it == unit);
    match digits.parse::<u64>() {
        Ok(count @ 1..) => count.saturating_mul(1 << (10 * power.unwrap_or(0))),
        _ => u64::MAX,
    }
}

fn classic(pod: &Pod, metadata: ObjectMeta, ingress: &Ingress) -> Object {
    let service =
        json!({ "name": object_name(pod.node, &ingress.pod), "port": { "name": ingress.port } });
    let path =
        json!({ "path": ingress.path, "pathType": "Prefix", "backend": { "service": service } });
    let mut spec = json!({ "rules": [{ "host": ingress.host, "http": { "paths": [path] } }] });
    if let Some(class) = &ingress.class_name {
        spec["ingressClassName"] = json!(class);
    }
    let issued = ingress.issuer.as_ref().and(metadata.name.as_ref());
    let issued = issued.map(|name| format!("{name}-tls"));
    if let Some(secret) = ingress.tls_secret.clone().or(issued) {
        spec["tls"] = json!([{ "hosts": [ingress.host], "secretName": secret }]);
    }
    json!({ "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec })
}

fn http_route(
    pod: &Pod,
    metadata: ObjectMeta,
    ingress: &Ingress,
    (namespace, gateway): (Option<&str>, &str),
    port: Port,
) -> Object {
    let namespace = namespace.unwrap_or(&pod.node.k8s.namespace);
    json!({
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "HTTPRoute",
        "metadata": metadata,
        "spec": {
            "parentRefs": [{ "namespace": namespace, "name": gateway }],
            "hostnames": [ingress.host],
            "rules": [{
                "matches": [{ "path": { "type": "PathPrefix", "value": ingress.path } }],
                "backendRefs": [{ "name": object_name(pod.node, &ingress.pod), "port": port.port }],
            }],
        },
    })
}
