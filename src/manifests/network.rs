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
    Labels, Object, labels, matching, metadata, node_selector, non_empty, selector,
};
use crate::node::{MAIN, Metrics, Port};
use crate::plan::Plan;

/// Closes all pods of the node to everything but each other. The other policies open ports.
pub fn node_policy(plan: &Plan) -> Object {
    let metadata = metadata(plan, MAIN, plan.node.clone());
    let own = node_selector(plan);
    policy(metadata, own.clone(), vec![pods(own)], [])
}

/// The Service of `main` or of a role, and the policy that admits the node's sources to its ports.
pub fn serve(plan: &Plan, pod: &str, ports: &BTreeMap<String, Port>) -> Vec<Object> {
    if ports.is_empty() {
        return Vec::new();
    }
    let mut objects = vec![Object::new(&Service {
        metadata: metadata(plan, pod, plan.object_name(pod)),
        spec: Some(ServiceSpec {
            selector: Some(selector(plan, pod)),
            ports: non_empty(ports.iter().map(|(name, &port)| service_port(name, port))),
            ..Default::default()
        }),
        ..Default::default()
    })];
    // A rule with no source would admit everyone.
    if let Some(sources) = sources(plan) {
        let metadata = metadata(plan, pod, format!("{}-{pod}", plan.node));
        let ports = ports.values().copied();
        objects.push(policy(metadata, selector(plan, pod), sources, ports));
    }
    objects
}

/// A headless Service whose name resolves to each replica, and the main pod's way to them.
pub fn metrics(plan: &Plan, role: &str, metrics: &Metrics) -> [Object; 2] {
    let metadata = metadata(plan, role, format!("{}-metrics", plan.object_name(role)));
    let port = Port::tcp(metrics.port);
    let service = Service {
        metadata: metadata.clone(),
        spec: Some(ServiceSpec {
            cluster_ip: Some("None".into()),
            // The metrics of a replica matter most while it is not ready.
            publish_not_ready_addresses: Some(true),
            selector: Some(selector(plan, role)),
            ports: Some(vec![service_port("metrics", port)]),
            ..Default::default()
        }),
        ..Default::default()
    };
    let main = vec![pods(selector(plan, MAIN))];
    let policy = policy(metadata, selector(plan, role), main, [port]);
    [Object::new(&service), policy]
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

fn sources(plan: &Plan) -> Option<Vec<NetworkPolicyPeer>> {
    let sources = &plan.k8s.served.sources;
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

/// Admits `from` to the pods with the labels `to`: at `ports`, or at all ports if there is none.
fn policy(
    metadata: ObjectMeta,
    to: Labels,
    from: Vec<NetworkPolicyPeer>,
    ports: impl IntoIterator<Item = Port>,
) -> Object {
    let ports = ports.into_iter().map(|port| NetworkPolicyPort {
        port: Some(IntOrString::Int(port.port.into())),
        protocol: Some(port.protocol.as_str().into()),
        ..Default::default()
    });
    Object::new(&NetworkPolicy {
        metadata,
        spec: Some(NetworkPolicySpec {
            pod_selector: Some(matching(to)),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(vec![NetworkPolicyIngressRule {
                from: Some(from),
                ports: non_empty(ports),
            }]),
            ..Default::default()
        }),
    })
}
