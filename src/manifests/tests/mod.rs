mod cluster_fit;
mod native_pod;
mod patches;
mod resources;
mod service_role;
mod storage;

use serde_json::{Value, json};

use super::{apply, container, object, openbao, render, yaml};
use crate::node::Node;
use crate::plan::Plan;

pub fn plan(mut node: Value) -> Plan<'static> {
    node["name"] = json!("shop");
    let pods = node["pods"].take();
    let mut node: Node = serde_json::from_value(node).unwrap();
    match serde_json::from_value(pods).unwrap() {
        Some(pods) => node.pods = pods,
        None => node.assume_pods(),
    }
    Plan::new(Box::leak(Box::new(node)), "tag")
}

fn objects(plan: &Plan) -> Vec<Value> {
    super::objects(plan).into_values().flatten().collect()
}

pub fn find(plan: &Plan, kind: &str, name: &str) -> Option<Value> {
    objects(plan)
        .into_iter()
        .find(|o| o["kind"] == kind && o["metadata"]["name"] == name)
}

pub fn pod(plan: &Plan, name: &str) -> Value {
    find(plan, "Deployment", name).unwrap()["spec"]["template"]["spec"].take()
}

#[test]
fn a_node_with_every_setting() {
    let files = render(&plan(json!({
        "roles": { "worker": {
            "replicas": 2,
            "ports": { "dns": { "port": 53, "protocol": "UDP" } },
            "metrics": { "port": 9100 },
        } },
        "hosts": { "10.0.0.5": ["db"] },
        "k8s": {
            "namespace": "sales",
            "registry": "registry.example.org",
            "imagePullSecrets": ["pull"],
            "storage": { "size": "1Ti", "className": "fast" },
            "resources": { "worker": { "requests": { "cpu": "1" }, "limits": { "memory": "1Gi" } } },
            "served": {
                "ports": { "https": { "port": 443 } },
                "sources": { "cidrs": ["192.0.2.0/24"], "namespaces": ["ingress"] },
            },
            "openbao": { "address": "https://bao.example.org" },
        },
    })));
    let files = files
        .iter()
        .map(|(path, text)| format!("=== {path}\n{text}"));
    insta::assert_snapshot!(files.collect::<String>());
}

#[test]
fn without_sources_only_the_nodes_own_pods_are_admitted() {
    let ports = json!({ "http": { "port": 80 } });
    let plan = plan(json!({
        "roles": { "web": { "ports": ports }, "worker": {} },
        "k8s": { "served": { "ports": ports } },
    }));
    let names = |kind: &str| -> Vec<_> {
        let of_kind = objects(&plan).into_iter().filter(|o| o["kind"] == kind);
        of_kind.map(|o| o["metadata"]["name"].clone()).collect()
    };
    assert_eq!(names("NetworkPolicy"), ["shop"]);
    assert_eq!(names("Service"), ["shop", "shop-web"]);
}

#[test]
fn no_unit_has_a_token_without_openbao() {
    let plan = plan(json!({ "roles": { "worker": {} } }));
    for (name, ours) in [
        ("shop", &["data", "handover"][..]),
        ("shop-worker", &["handover"]),
    ] {
        let pod = pod(&plan, name);
        assert_eq!(pod["automountServiceAccountToken"], false);
        assert_eq!(pod.to_string().matches("projected").count(), 1);
        assert_eq!(service_role::users(&pod, "kubernetes"), ours);
    }
}

#[test]
fn a_role_resolves_the_nodes_name_to_its_service() {
    let plan = plan(json!({
        "roles": { "worker": {} },
        "hosts": {
            "10.0.0.5": ["DB", "shop.example.com"],
            "127.0.0.1": ["localhost"],
            "127.0.0.2": ["shop.example.org", "shop"],
            "::1": [],
        },
    }));
    let remote = json!({ "ip": "10.0.0.5", "hostnames": ["db", "shop.example.com"] });
    let own = json!({ "ip": "127.0.0.2", "hostnames": ["shop.example.org"] });
    assert_eq!(pod(&plan, "shop")["hostAliases"], json!([remote, own]));
    assert_eq!(pod(&plan, "shop-worker")["hostAliases"], json!([remote]));
}

#[test]
fn a_metrics_port_that_is_served_is_declared_once() {
    let role = json!({ "ports": { "http": { "port": 80 } }, "metrics": { "port": 80 } });
    let pod = pod(&plan(json!({ "roles": { "web": role } })), "shop-web");
    let port = json!({ "name": "http", "containerPort": 80, "protocol": "TCP" });
    assert_eq!(pod["containers"][0]["ports"], json!([port]));
}

/// A plan that has an object of each kind.
fn with_sidecars() -> Plan<'static> {
    let secret = json!({ "path": "kv/data/a", "field": "a", "restart": true });
    plan(json!({
        "roles": { "ldap": {
            "service": "ldap",
            "ports": { "ldap": { "port": 389 } },
            "peers": { "port": "ldap" },
            "secrets": { "a": secret },
        } },
        "k8s": { "openbao": { "address": "https://bao.example.org" } },
    }))
}

#[test]
fn the_apply_command_prunes_every_kind_but_the_claim() {
    let plan = with_sidecars();
    let script = apply::script(plan.node);
    for object in objects(&plan) {
        let text = |field: &str| object[field].as_str().unwrap();
        let entry = format!("{}/{}", text("apiVersion"), text("kind"));
        let mut lines = script
            .lines()
            .map(|line| line.trim_end_matches('\\').trim());
        let is_pruned = lines.any(|line| line.trim_start_matches("core/") == entry);
        assert_eq!(
            is_pruned,
            text("kind") != "PersistentVolumeClaim",
            "{object}"
        );
        for (key, value) in object::node_selector(plan.node) {
            assert_eq!(object["metadata"]["labels"][key], value);
        }
    }
}

#[test]
fn flux_substitutes_in_no_object() {
    for object in objects(&with_sidecars()) {
        let annotations = &object["metadata"]["annotations"];
        assert_eq!(
            annotations["kustomize.toolkit.fluxcd.io/substitute"],
            "disabled"
        );
    }
}

#[test]
fn the_kubelet_finds_no_reference_in_a_container() {
    let container = |text: &str| {
        json!({
            "name": "a",
            "command": [text],
            "args": [text],
            "env": [{ "name": "A", "value": text }],
            "readinessProbe": { "exec": { "command": [text] } },
        })
    };
    let mut escaped = serde_json::from_value(container("$(A) $$ ${B}")).unwrap();
    container::escape_references(&mut escaped);
    assert_eq!(json!(escaped), container("$$(A) $$$$ $${B}"));
}

#[test]
fn yaml_quotes_what_could_be_read_as_something_else() {
    for text in [
        "no",
        "Y",
        "OFF",
        "null",
        "~",
        "",
        "1e3",
        "0755",
        "0x1f",
        "1_000",
        "12:30",
        ".inf",
        "2001-01-01",
        "=",
        "<<",
        "a: b",
        "a #b",
        "- a",
        "*a",
        " a",
        "a\n",
    ] {
        let quoted = json!(text);
        let expected = format!("{quoted}:\n  - {quoted}\n");
        assert_eq!(yaml::stream([&json!({ text: [text] })]), expected);
    }
    let unprintable = json!("\u{85}\u{2028}\u{7f}é");
    assert_eq!(yaml::stream([&unprintable]), "\"\\u0085\\u2028\\u007fé\"\n");
}
