//! The way of HTTP requests from outside the cluster to a pod: an Ingress, or an HTTPRoute.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::network::admit;
use super::object::{Object, metadata};
use crate::analysis::pods::Pod;
use crate::node::{Ingress, Port};

pub fn objects(pod: &Pod) -> Vec<Object> {
    let node = pod.node;
    let mut objects = Vec::new();
    for (name, ingress) in node.k8s.ingress.iter().filter(|(_, it)| it.pod == pod.name) {
        // The rule `invalid-value` reports a port that the pod does not have.
        let Some(&port) = pod.ports().get(&ingress.port) else {
            continue;
        };
        let mut route = metadata(pod, format!("{}-{name}", node.name));
        route
            .annotations
            .get_or_insert_default()
            .extend(ingress.annotations.clone());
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

fn classic(pod: &Pod, metadata: ObjectMeta, ingress: &Ingress) -> Object {
    let service = json!({ "name": pod.object_name(), "port": { "name": ingress.port } });
    let path =
        json!({ "path": ingress.path, "pathType": "Prefix", "backend": { "service": service } });
    let mut spec = json!({ "rules": [{ "host": ingress.host, "http": { "paths": [path] } }] });
    if let Some(class) = &ingress.class_name {
        spec["ingressClassName"] = json!(class);
    }
    if let Some(secret) = &ingress.tls_secret {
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
                "backendRefs": [{ "name": pod.object_name(), "port": port.port }],
            }],
        },
    })
}
