//! The settings that refer to parts of a Deployment: patches, and the resources of containers.
//!
//! kustomize does the real merge. These rules try it first, to see what the cluster would get.

mod security;

use serde_json::Value;

use super::suggest;
use crate::analysis::pods::{Pod, PodKind};
use crate::finding::{Code, Finding, Site};
use crate::manifests::{self, merge};
use crate::node::Node;

/// What ties a Deployment to its pods, its Service and the node's next apply.
const FIXED: [&str; 5] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/spec/selector",
];
const LABELS: [&str; 2] = ["/metadata/labels", "/spec/template/metadata/labels"];

pub fn check(node: &Node) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pod in Pod::all(node) {
        findings.extend(unknown_containers(&pod));
        findings.extend(harmful_patch(&pod));
    }
    findings
}

fn unknown_containers(pod: &Pod) -> Vec<Finding> {
    let resources = pod.node.k8s.resources.get(pod.name);
    let Some(named) = resources
        .map(|it| &it.containers)
        .filter(|it| !it.is_empty())
    else {
        return Vec::new();
    };
    let deployment = manifests::deployment(pod);
    let containers = security::containers(&deployment["spec"]["template"]["spec"]);
    let known: Vec<String> = containers
        .filter_map(|it| Some(it["name"].as_str()?.into()))
        .collect();
    let unknown = named.keys().filter(|name| !known.contains(name));
    let finding = |name: &String| {
        let option = [
            "fediversity",
            "k8s",
            "resources",
            pod.name,
            "containers",
            name,
        ];
        let message = format!("the pod `{}` has no container `{name}`", pod.name);
        Finding::error(Code::InvalidValue, name, message)
            .help(suggest(name, &known, "remove the entry"))
            .label(Site::option(&option), "")
    };
    unknown.map(finding).collect()
}

fn harmful_patch(pod: &Pod) -> Vec<Finding> {
    if pod.settings.patch.is_empty() {
        return Vec::new();
    }
    let before = manifests::deployment(pod);
    let mut after = before.clone();
    merge::apply(&mut after, &Value::from(pod.settings.patch.clone()), "");

    let option = ["fediversity", "k8s", "pods", pod.name, "patch"];
    let finding = |what: String, help: &str| {
        let message = format!("the patch of `{}` {what}", pod.name);
        Finding::error(Code::InvalidValue, pod.name, message)
            .help(help)
            .label(Site::option(&option), "")
    };
    let mut findings = Vec::new();
    for field in changed_identity(&before, &after) {
        let help = "remove that from the patch: a selector cannot change, and Services, policies and pruning go by it";
        findings.push(finding(format!("changes `{field}`"), help));
    }
    let template = &after["spec"]["template"];
    for container in security::containers(&template["spec"]).filter(|it| it["image"].is_null()) {
        let what = format!(
            "names the container {}, which the pod does not have",
            container["name"]
        );
        findings.push(finding(
            what,
            "correct the name, or give the new container an image",
        ));
    }
    let level = match pod.kind {
        PodKind::Systemd => None,
        PodKind::Native(native) => Some(native.level),
    };
    let accepted = security::violations(&before["spec"]["template"], level);
    for violation in security::violations(template, level).difference(&accepted) {
        let help = "remove that from the patch, or give a container that it adds the `securityContext` of the others";
        findings.push(finding(
            format!("weakens the pod's security: {violation}"),
            help,
        ));
    }
    findings
}

fn changed_identity(before: &Value, after: &Value) -> Vec<String> {
    let differs = |pointer: &&str| before.pointer(pointer) != after.pointer(pointer);
    let dotted = |pointer: &str| pointer[1..].replace('/', ".");
    let mut fields: Vec<_> = FIXED.into_iter().filter(differs).map(dotted).collect();
    let selector = before["spec"]["selector"]["matchLabels"].as_object();
    for (key, value) in selector.into_iter().flatten() {
        let lacks = |labels: &&str| after.pointer(labels).map(|it| &it[key]) != Some(value);
        fields.extend(
            LABELS
                .into_iter()
                .filter(lacks)
                .map(|it| format!("{}.{key}", dotted(it))),
        );
    }
    fields
}
