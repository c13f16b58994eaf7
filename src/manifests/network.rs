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
    selector, selector_of, selector_of_node,
};
use crate::analysis::pods::Pod;
use crate::node::{MAIN, Node, Port, ServiceType, Sources};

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

    objects.extend(entrances(pod));

    let served = &pod.node.k8s.served;
    let opened = ports
        .iter()
        .map(|(name, &port)| (served.sources_of(pod.name, name), port));
    objects.extend(admit(
        pod,
        format!("{}-{}", pod.node.name, pod.name),
        opened,
    ));
    objects
}

/// The Services that lead into the cluster. Each has only the ports of its type, so that no other port
/// of the pod is exposed with them.
fn entrances(pod: &Pod) -> Vec<Object> {
    let served = &pod.node.k8s.served;
    let mut by_type = BTreeMap::<_, Vec<_>>::new();
    for (name, port) in served.ports.iter().filter(|_| pod.is_main()) {
        let ports = by_type.entry(port.kind).or_default();
        ports.push(service_port(name, pod.ports()[name]));
    }
    let service = |(kind, ports): (ServiceType, _)| {
        Some(object(&Service {
            metadata: metadata(pod, format!("{}-{}", pod.node.name, kind.suffix()?)),
            spec: Some(ServiceSpec {
                type_: Some(format!("{kind:?}")),
                // The pod and its policy then see the client's address, and not that of a host.
                external_traffic_policy: Some("Local".into()),
                selector: Some(selector(pod)),
                ports: Some(ports),
                ..Default::default()
            }),
            ..Default::default()
        }))
    };
    by_type.into_iter().filter_map(service).collect()
}

/// The policy of this name that opens each port to its sources, if any port has some.
pub fn admit<'a>(
    pod: &Pod,
    name: String,
    ports: impl IntoIterator<Item = (&'a Sources, Port)>,
) -> Option<Object> {
    let mut ports_of = BTreeMap::<_, Vec<_>>::new();
    for (sources, port) in ports {
        ports_of.entry(sources).or_default().push(port);
    }
    // A rule with no source admits anyone. A range does not: Cilium applies it only to traffic
    // from outside the cluster, and it covers only one version of IP.
    let rules = ports_of.into_iter().filter_map(|(from, ports)| {
        let from = if from.is_anyone() {
            Vec::new()
        } else {
            peers(from)?
        };
        Some(rule(from, ports))
    });
    Some(policy(
        metadata(pod, name),
        selector(pod),
        non_empty(rules)?,
    ))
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
    let namespace = |name: &str| matching(labels([("kubernetes.io/metadata.name", name)]));
    let namespaces = sources.namespaces.iter().map(|name| NetworkPolicyPeer {
        namespace_selector: Some(namespace(name)),
        ..Default::default()
    });
    let nodes = sources.nodes.iter().map(|node| match node.split_once('/') {
        Some((other, name)) => NetworkPolicyPeer {
            namespace_selector: Some(namespace(other)),
            ..pods(selector_of_node(name))
        },
        None => pods(selector_of_node(node)),
    });
    non_empty(ranges.chain(namespaces).chain(nodes))
}

fn pods(labels: Labels) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        pod_selector: Some(matching(labels)),
        ..Default::default()
    }
}

/// Admits `from` at `ports`. An empty list stands for all.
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
        from: non_empty(from),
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
