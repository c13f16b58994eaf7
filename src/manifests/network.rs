//! Services, and who may connect to which pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::api::networking::v1::{
    IPBlock, NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort,
    NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{
    Labels, Object, labels, matching, metadata, node_metadata, node_selector, non_empty, object,
    selector, selector_of,
};
use crate::analysis::pods::Pod;
use crate::node::{MAIN, Node, Port, Sources};

/// Closes all pods of the node to everything but each other. The other policies open ports.
pub fn node_policy(node: &Node) -> Object {
    let own = node_selector(node);
    policy(
        node_metadata(node, node.name.clone()),
        own.clone(),
        vec![rule(vec![pods(own)], [])],
    )
}

/// The pod's Service, and the policy that admits each port's sources.
pub fn serve(pod: &Pod) -> Vec<Object> {
    let ports = pod.ports();
    if ports.is_empty() {
        return Vec::new();
    }
    let mut objects = vec![object(&Service {
        metadata: metadata(pod, pod.object_name()),
        spec: Some(ServiceSpec {
            selector: Some(selector(pod)),
            ports: non_empty(ports.iter().map(|(name, &port)| service_port(name, port))),
            ..Default::default()
        }),
        ..Default::default()
    })];

    let served = &pod.node.k8s.served;
    let mut ports_of = BTreeMap::<&Sources, Vec<Port>>::new();
    for (name, &port) in ports {
        let sources = if pod.is_main() {
            served.sources_of(name)
        } else {
            &served.sources
        };
        ports_of.entry(sources).or_default().push(port);
    }
    // A rule with no source would admit everyone.
    let rules = ports_of
        .into_iter()
        .filter_map(|(from, ports)| Some(rule(peers(from)?, ports)));
    if let Some(rules) = non_empty(rules) {
        let metadata = metadata(pod, format!("{}-{}", pod.node.name, pod.name));
        objects.push(policy(metadata, selector(pod), rules));
    }
    objects
}

/// A headless Service whose name resolves to each replica, and the main pod's way to them.
pub fn metrics(pod: &Pod) -> Vec<Object> {
    let Some(metrics) = &pod.request.metrics else {
        return Vec::new();
    };
    let metadata = metadata(pod, format!("{}-metrics", pod.object_name()));
    let port = Port::tcp(metrics.port);
    let service = Service {
        metadata: metadata.clone(),
        spec: Some(ServiceSpec {
            cluster_ip: Some("None".into()),
            // The metrics of a replica matter most while it is not ready.
            publish_not_ready_addresses: Some(true),
            selector: Some(selector(pod)),
            ports: Some(vec![service_port("metrics", port)]),
            ..Default::default()
        }),
        ..Default::default()
    };
    let main = vec![pods(selector_of(pod.node, MAIN))];
    vec![
        object(&service),
        policy(metadata, selector(pod), vec![rule(main, [port])]),
    ]
}

fn service_port(name: &str, Port { port, protocol }: Port) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        port: port.into(),
        protocol: Some(protocol.as_str().into()),
        target_port: Some(IntOrString::Int(port.into())),
        ..Default::default()
    }
}

fn peers(sources: &Sources) -> Option<Vec<NetworkPolicyPeer>> {
    let ranges = sources.cidrs.iter().map(|cidr| NetworkPolicyPeer {
        ip_block: Some(IPBlock {
            cidr: cidr.clone(),
            except: None,
        }),
        ..Default::default()
    });
    let namespaces = sources.namespaces.iter().map(|name| NetworkPolicyPeer {
        namespace_selector: Some(matching(labels([("kubernetes.io/metadata.name", name)]))),
        ..Default::default()
    });
    non_empty(ranges.chain(namespaces))
}

fn pods(labels: Labels) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        pod_selector: Some(matching(labels)),
        ..Default::default()
    }
}

/// Admits `from` at `ports`, or at all ports if there is none.
fn rule(
    from: Vec<NetworkPolicyPeer>,
    ports: impl IntoIterator<Item = Port>,
) -> NetworkPolicyIngressRule {
    let ports = ports.into_iter().map(|port| NetworkPolicyPort {
        port: Some(IntOrString::Int(port.port.into())),
        protocol: Some(port.protocol.as_str().into()),
        ..Default::default()
    });
    NetworkPolicyIngressRule {
        from: Some(from),
        ports: non_empty(ports),
    }
}

/// Applies the rules to the pods with the labels `to`.
fn policy(metadata: ObjectMeta, to: Labels, rules: Vec<NetworkPolicyIngressRule>) -> Object {
    object(&NetworkPolicy {
        metadata,
        spec: Some(NetworkPolicySpec {
            pod_selector: Some(matching(to)),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(rules),
            ..Default::default()
        }),
    })
}
