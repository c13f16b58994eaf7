//! The settings of single pods, and the further objects.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Toleration;

use super::formats::{LABEL_VALUE, OBJECT_NAME, QUALIFIED_NAME};
use super::{Values, k8s};
use crate::manifests;
use crate::node::{Autoscale, Health, MAIN, Port};

pub(super) fn check(values: &mut Values) {
    for (pod, settings) in &values.node().k8s.pods {
        let at = |field| k8s(&["pods", pod, field]);
        values.pods(&k8s(&["pods", pod]), [pod]);
        labels(values, &at("nodeSelector"), &settings.node_selector);
        own_labels(values, &at("labels"), &settings.labels);
        annotations(values, &at("annotations"), &settings.annotations);
        for toleration in &settings.tolerations {
            tolerates(values, &at("tolerations"), toleration);
        }
        if let Some(check) = &settings.health {
            health(values, pod, check);
        }
        match &settings.autoscale {
            Some(_) if pod == MAIN => {
                let message = "the main pod runs once, so it cannot scale".into();
                let help = "move the units that can scale into a role";
                values.refuse(&at("autoscale"), pod, message, help);
            }
            Some(Autoscale::ByCpu(scale)) if scale.min > scale.max => {
                let message = format!(
                    "`{pod}` scales to at most {} pods, and to at least {}",
                    scale.max, scale.min
                );
                values.refuse(
                    &at("autoscale"),
                    pod,
                    message,
                    "raise `max`, or lower `min`",
                );
            }
            _ => {}
        }
    }
    extra_objects(values);
}

fn health(values: &mut Values, pod: &str, Health { port, path }: &Health) {
    let (node, at) = (values.node(), |field| k8s(&["pods", pod, "health", field]));
    if !path.starts_with('/') || !path.chars().all(|it| it.is_ascii_graphic()) {
        let message = format!("`{}` is not the path of a URL", path.escape_debug());
        let help = "begin it with `/`, and write a space or a letter outside ASCII with `%`";
        values.refuse(&at("path"), path, message, help);
    }
    let boots = node.pods.get(pod).is_some_and(|it| it.native.is_none());
    if boots
        && !node
            .ports_of(pod)
            .values()
            .any(|it| *it == Port::tcp(*port))
    {
        let message = format!("`{pod}` boots systemd, and does not serve the port {port}");
        let help = "check a port of `served.ports`, or of the role's `ports`";
        values.refuse(&at("port"), &port.to_string(), message, help);
    }
}

fn labels(values: &mut Values, option: &[&str], labels: &BTreeMap<String, String>) {
    for (key, value) in labels {
        let option = [option, &[key]].concat();
        values.key(&option, &QUALIFIED_NAME);
        values.text(&option, value, &LABEL_VALUE);
    }
}

/// The labels of an object that also has those by which the node selects it.
pub(super) fn own_labels(values: &mut Values, option: &[&str], own: &BTreeMap<String, String>) {
    labels(values, option, own);
    for key in own.keys().filter(|key| manifests::is_selector_label(key)) {
        let message = format!("the label `{key}` belongs to the selectors of the node's objects");
        values.refuse(&[option, &[key]].concat(), key, message, "use another key");
    }
}

pub(super) fn annotations(values: &mut Values, option: &[&str], all: &BTreeMap<String, String>) {
    for key in all.keys() {
        // Unlike that of a label, the domain of an annotation may have capitals.
        values.text(
            &[option, &[key]].concat(),
            &key.to_ascii_lowercase(),
            &QUALIFIED_NAME,
        );
    }
}

fn tolerates(values: &mut Values, option: &[&str], toleration: &Toleration) {
    let key = toleration.key.as_deref().unwrap_or_default();
    let value = toleration.value.as_deref().unwrap_or_default();
    if !key.is_empty() {
        values.text(option, key, &QUALIFIED_NAME);
    }
    values.text(option, value, &LABEL_VALUE);
    let is_any_value = toleration.operator.as_deref() == Some("Exists");
    let evicts = toleration.effect.as_deref() == Some("NoExecute");
    let (fault, help) = if key.is_empty() && !is_any_value {
        (
            "has no key",
            "set `key`, or `operator = \"Exists\"` for any taint",
        )
    } else if is_any_value && !value.is_empty() {
        (
            "has a value and the operator `Exists`",
            "remove one of them",
        )
    } else if toleration.toleration_seconds.is_some() && !evicts {
        (
            "has `tolerationSeconds`",
            "remove it, or set `effect = \"NoExecute\"`",
        )
    } else {
        return;
    };
    values.refuse(option, key, format!("a toleration {fault}"), help);
}

/// Only what tells an object from the others is checked. The rest is the API server's to judge.
fn extra_objects(values: &mut Values) {
    let node = values.node();
    let option = k8s(&["extraObjects"]);
    if node.k8s.extra_objects.is_empty() {
        return;
    }
    let mut seen = BTreeSet::new();
    for object in manifests::all_objects(node) {
        let text = |pointer| {
            object
                .pointer(pointer)
                .and_then(|it| it.as_str())
                .unwrap_or_default()
        };
        let (kind, name) = (text("/kind"), text("/metadata/name"));
        let group = text("/apiVersion")
            .split_once('/')
            .map_or("", |(group, _)| group);
        if [text("/apiVersion"), kind, name].contains(&"") {
            let message =
                "an entry of `extraObjects` lacks `apiVersion`, `kind` or `metadata.name`".into();
            values.refuse(&option, name, message, "give it all three");
        } else if !seen.insert([group, kind, text("/metadata/namespace"), name].map(String::from)) {
            let message =
                format!("the node has two objects of the kind {kind} with the name `{name}`");
            values.refuse(
                &option,
                name,
                message,
                "rename this one; `pods.<name>.patch` changes a Deployment",
            );
        } else if group != "rbac.authorization.k8s.io" {
            values.text(&option, name, &OBJECT_NAME);
        }
    }
}
