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
use crate::node::{MAIN, Node, Port, ServedPort, ServiceType, Sources};

const SERVING: (&str, &str) = ("pod-roles/serves", "true");

/// Closes all pods of the node to everything but each other. The other policies open ports.
pub fn node_policy(node: &Node) -> Object {
    let own = node_selector(node);
    policy(
        node_metadata(node, node.name.clone()),
        own.clone(),
        vec![rule(vec![pods(own)], [])],
    )
}

/// The Service of a role, and the policy that admits each port's sources.
pub fn serve(pod: &Pod) -> Vec<Object> {
    let (ports, served) = (pod.ports(), &pod.node.k8s.served);
    let own = non_empty(ports.iter().map(|(name, &port)| service_port(name, port)));
    let service = own.filter(|_| !pod.is_main()).map(|ports| Service {
        metadata: metadata(pod, pod.object_name()),
        spec: Some(ServiceSpec {
            selector: Some(selector(pod)),
            ports: Some(ports),
            ..Default::default()
        }),
        ..Default::default()
    });
    let opened = ports
        .iter()
        .map(|(name, &port)| (served.sources_of(pod.name, name), port));
    let policy = admit(pod, format!("{}-{}", pod.node.name, pod.name), opened);
    service.iter().map(object).chain(policy).collect()
}

/// The label of the pods that have a served port.
pub fn serving_label(pod: &Pod) -> Labels {
    let mut ports = pod.node.k8s.served.ports.values();
    let serves = ports.any(|it| it.pod == pod.name);
    if serves {
        labels([SERVING])
    } else {
        Labels::new()
    }
}

/// The Service `<node>`, and those that lead into the cluster. Each of these has only the ports of its
/// type, so that no other port is exposed with them.
pub fn node_services(node: &Node) -> Vec<Object> {
    let service = |kind: ServiceType| {
        let suffix = kind.suffix();
        let ports = node.k8s.served.ports.iter();
        let ports = non_empty(ports.filter(|(_, it)| suffix.is_none() || it.kind == kind))?;
        let first = &ports[0].1.pod;
        let has_one_pod = ports.iter().all(|(_, it)| it.pod == *first);
        let port = |(name, it): &(&String, &ServedPort)| {
            let mut port = service_port(name, it.plain());
            if !has_one_pod {
                // Then only the pods that have a port of this name get its traffic.
                port.target_port = Some(IntOrString::String(name.to_string()));
            }
            port
        };
        let name = suffix.map_or(node.name.clone(), |it| format!("{}-{it}", node.name));
        Some(object(&Service {
            metadata: node_metadata(node, name),
            spec: Some(ServiceSpec {
                type_: suffix.map(|_| format!("{kind:?}")),
                // The pod and its policy then see the client's address, and not that of a host.
                external_traffic_policy: suffix.map(|_| "Local".into()),
                selector: Some(match has_one_pod {
                    true => selector_of(node, first),
                    false => node_selector(node)
                        .into_iter()
                        .chain(labels([SERVING]))
                        .collect(),
                }),
                ports: Some(ports.iter().map(port).collect()),
                ..Default::default()
            }),
            ..Default::default()
        }))
    };
    let kinds = [
        ServiceType::ClusterIP,
        ServiceType::LoadBalancer,
        ServiceType::NodePort,
    ];
    kinds.into_iter().filter_map(service).collect()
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
