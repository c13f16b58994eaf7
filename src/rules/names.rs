//! Kubernetes accepts every name that the manifests hold, and no two objects share one.

use std::collections::{BTreeMap, BTreeSet};

use super::values::formats::is_label;
use super::{Check, k8s, suggest};
use crate::finding::{Code, Finding, Site};
use crate::node::{MAIN, Port, RoleRequest, pod_roles};

const HOST_NAME: [&str; 2] = ["networking", "hostName"];
const LABEL_RULE: &str = "use at most 63 lower-case letters, digits and inner dashes";

fn invalid(name: &str, message: String, option: &[&str], help: &str) -> Finding {
    Finding::error(Code::InvalidName, name, message)
        .label(Site::item(option, name), "")
        .help(help)
}

pub(super) fn check(check: &mut Check) {
    let node = check.node;
    let (namespace, sources) = (
        k8s(&["namespace"]),
        k8s(&["served", "sources", "namespaces"]),
    );
    let option_of_registry = k8s(&["registry"]);

    let name = &node.name;
    if name.is_empty() {
        let message = "the host name is empty, and the objects and images are named after it";
        let help = "a pod gets no name from DHCP or a cloud, so give the node one; this priority also beats a module that empties it by force:\n\nnetworking.hostName = lib.mkOverride 49 \"myapp\";";
        let finding = invalid(name, message.into(), &HOST_NAME, help);
        check.report_given(&[&HOST_NAME], finding);
    } else if !is_label(name) || name.starts_with(|c: char| c.is_ascii_digit()) {
        let message = format!("the host name `{name}` cannot name Kubernetes objects");
        let help = format!("{LABEL_RULE}, and start with a letter");
        check.report_given(&[&HOST_NAME], invalid(name, message, &HOST_NAME, &help));
    }
    let admitted = node
        .k8s
        .served
        .sources
        .namespaces
        .iter()
        .map(|name| (name, &sources));
    for (name, option) in admitted.chain([(&node.k8s.namespace, &namespace)]) {
        if !is_label(name) {
            let message = format!("`{name}` cannot name a namespace");
            check.report(invalid(name, message, option, LABEL_RULE));
        }
    }
    let registry = &node.k8s.registry;
    if !is_registry(registry) {
        let message = format!("`{registry}` cannot start the reference of an image");
        let help = "use HOST[:PORT][/PATH], with a lower-case path, no scheme and no final `/`";
        check.report(invalid(registry, message, &option_of_registry, help));
    }
    for (name, role) in &node.roles {
        role_name(check, name, role);
        port_names(check, &role.ports, &pod_roles(&["roles", name, "ports"]));
    }
    port_names(
        check,
        &node.k8s.served.plain_ports(),
        &k8s(&["served", "ports"]),
    );

    for name in node.k8s.resources.keys() {
        if name != MAIN && !node.roles.contains_key(name) {
            let message = format!("`resources.{name}` names no pod");
            let help = suggest(name, node.roles.keys().chain([&MAIN.to_owned()]), "");
            let finding = invalid(name, message, &k8s(&["resources", name]), &help);
            check.report_given(&[&pod_roles(&["roles", name])], finding);
        }
    }
}

fn role_name(check: &mut Check, name: &str, role: &RoleRequest) {
    let node = check.node;
    let option = pod_roles(&["roles", name]);
    let suffix = role.metrics.as_ref().map_or("", |_| "-metrics");
    let longest = format!("{}-{name}{suffix}", node.name);
    if name == MAIN {
        let message = "`main` is the name of the main pod".into();
        check.report(invalid(
            name,
            message,
            &option,
            "give the role another name",
        ));
    } else if !is_label(name) {
        check.report(invalid(
            name,
            format!("`{name}` cannot name a role"),
            &option,
            LABEL_RULE,
        ));
    } else if longest.len() > 63 {
        let message = format!("the name of the object `{longest}` has more than 63 characters");
        let finding = invalid(name, message, &option, "shorten the role or the host name");
        check.report_given(&[&HOST_NAME], finding);
    }

    let Some(metrics) = &role.metrics else {
        return;
    };
    let service = format!("{name}-metrics");
    if node.roles.contains_key(&service) {
        let message =
            format!("the role `{service}` has the name of the Service for the metrics of `{name}`");
        let option = pod_roles(&["roles", &service]);
        check.report(invalid(
            &service,
            message,
            &option,
            "rename one of the roles",
        ));
    }
    if role
        .ports
        .get("metrics")
        .is_some_and(|&port| port != Port::tcp(metrics.port))
    {
        let message = format!("the port `metrics` of the role `{name}` is not its metrics port");
        let option = pod_roles(&["roles", name, "ports", "metrics"]);
        check.report_given(
            &[&option],
            invalid("metrics", message, &option, "rename that port"),
        );
    }
}

fn port_names(check: &mut Check, ports: &BTreeMap<String, Port>, parent: &[&str]) {
    let mut seen = BTreeSet::new();
    for (name, port) in ports {
        let option = [parent, &[name]].concat();
        let has_letter = name.bytes().any(|b| b.is_ascii_lowercase());
        if !is_label(name) || name.len() > 15 || !has_letter || name.contains("--") {
            let help = "use at most 15 lower-case letters, digits and single inner dashes, with a letter among them";
            check.report(invalid(
                name,
                format!("`{name}` cannot name a port"),
                &option,
                help,
            ));
        }
        if !seen.insert(port) {
            let message =
                format!("the port `{name}` repeats the number and the protocol of another");
            check.report_given(
                &[parent],
                invalid(name, message, &option, "keep one of them"),
            );
        }
    }
}

pub(super) fn is_registry(registry: &str) -> bool {
    let in_host = |c: char| c.is_ascii_alphanumeric() || "[].:-".contains(c);
    let in_path = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
    registry.split('/').enumerate().all(|(index, part)| {
        !part.is_empty() && part.chars().all(if index == 0 { in_host } else { in_path })
    })
}
