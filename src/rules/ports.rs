//! The firewall inside a pod that boots systemd lets the pod's ports through. Other pods have none.

use super::Check;
use crate::finding::{Code, Finding, Site};
use crate::node::{Port, PortRef, RoleRequest, Runtime, pod_roles};

const SERVED: [&str; 4] = ["fediversity", "k8s", "served", "ports"];

pub(super) fn check(check: &mut Check) {
    for (name, role) in &check.node.roles {
        reachable(check, name, role);
    }
    for (name, port) in &check.node.k8s.served.ports {
        if check
            .node
            .roles
            .get(&port.pod)
            .is_none_or(|it| it.service.is_none())
        {
            is_open(
                check,
                &port.pod,
                port.plain(),
                &[&SERVED[..], &[name]].concat(),
            );
        }
    }
}

fn reachable(check: &mut Check, name: &str, role: &RoleRequest) {
    let [ports, metrics, peers] =
        ["ports", "metrics", "peers"].map(|part| pod_roles(&["roles", name, part]));

    let peers_port = role.peers.as_ref().map(|peers| &peers.port);
    if let Some(PortRef::Name(port)) = peers_port
        && !role.ports.contains_key(port)
    {
        let message =
            format!("the peers of the role `{name}` use `{port}`, which is none of its ports");
        let finding = Finding::error(Code::ClosedPort, name, message)
            .label(Site::option(&peers), "")
            .help(format!("use a name of `roles.{name}.ports`, or a number"));
        check.report_given(&[&ports], finding);
    }

    if role.service.is_some() {
        return;
    }
    for (port_name, &port) in &role.ports {
        is_open(check, name, port, &[&ports[..], &[port_name]].concat());
    }
    if let Some(served) = &role.metrics {
        is_open(check, name, Port::tcp(served.port), &metrics);
    }
    if let Some(&PortRef::Number(number)) = peers_port
        && role.ports.values().all(|named| named.port != number)
    {
        is_open(check, name, Port::tcp(number), &peers);
    }
}

fn is_open(check: &mut Check, pod: &str, port: Port, option: &[&str]) {
    if check.node.k8s.runtime_of(pod) == Runtime::Native || check.node.firewall.opens(port) {
        return;
    }
    let (number, protocol) = (port.port, port.protocol.as_str());
    let message = format!("the firewall drops connections to {protocol} port {number} of `{pod}`");
    let finding = Finding::error(Code::ClosedPort, pod, message)
        .label(
            Site::option(option),
            "the firewall of the node runs in this pod",
        )
        .help(format!(
            "add {number} to `networking.firewall.allowed{protocol}Ports`"
        ));
    let service = pod_roles(&["roles", pod, "service"]);
    check.report_given(&[&["networking", "firewall"], option, &service], finding);
}
