//! What the operator writes in Kubernetes's own terms: further objects, and patches.

use pod_spec::handover::{NO_PATH, PATH_ANNOTATION};
use serde_json::{Value, json};

use super::object::{Object, node_metadata};
use super::storage::KEEP;
use crate::analysis::pods::Pod;
use crate::node::Node;

/// The kinds that are known to hold no data, as `group/Kind` on a line each. No other is pruned.
pub const PRUNED_KINDS: &str = include_str!("pruned-kinds.txt");

/// Whether an apply deletes the object once it has left the manifests.
pub fn is_pruned(object: &Object) -> bool {
    let text = |field| object[field].as_str().unwrap_or_default();
    let group = text("apiVersion").split_once('/').map_or("core", |it| it.0);
    let mut kinds = PRUNED_KINDS.lines();
    kinds.any(|line| line.split_once('/') == Some((group, text("kind"))))
}

/// The entries of `extraObjects`, with the namespace and the labels by which `apply.sh` finds them.
pub fn objects(node: &Node) -> Vec<Object> {
    let complete = |entry: &serde_json::Map<String, Value>| {
        let mut object = Value::from(entry.clone());
        let ours = json!(node_metadata(node, String::new()));
        fill_in(&mut object["metadata"], ours);
        keep_data(&mut object);
        object
    };
    node.k8s.extra_objects.iter().map(complete).collect()
}

/// Tells Argo CD and Flux to keep an object that may hold data. The operator's other sync options
/// for Argo CD stay.
fn keep_data(object: &mut Object) {
    // kustomize replaces a list by its items.
    if let Some(Value::Array(items)) = object.get_mut("items") {
        items.iter_mut().for_each(keep_data);
    }
    if is_pruned(object) {
        return;
    }
    let is_claim = object["kind"] == "PersistentVolumeClaim";
    fill_in(object, json!({ "metadata": { "annotations": {} } }));
    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else {
        return;
    };
    // The pods ask about each claim of their node that may hold a unit's directory.
    if is_claim {
        annotations.entry(PATH_ANNOTATION).or_insert(NO_PATH.into());
    }
    for (key, ours) in KEEP {
        let theirs = annotations.get(key).and_then(Value::as_str);
        let is_other = |option: &&str| {
            let name = option.trim().split_once('=').map(|it| it.0);
            ours.contains('=') && name.is_some_and(|it| !["Prune", "Delete"].contains(&it))
        };
        let others = theirs.unwrap_or_default().split(',').filter(is_other);
        let options: Vec<_> = others.chain([ours]).collect();
        annotations.insert(key.into(), options.join(",").into());
    }
}

/// The pod's patch, with the fields by which kustomize finds the Deployment.
pub fn patch(pod: &Pod) -> Option<Object> {
    let mut patch = Value::from(pod.settings.patch.clone());
    let metadata = json!({ "name": pod.object_name(), "namespace": pod.node.k8s.namespace });
    fill_in(
        &mut patch,
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata }),
    );
    (!pod.settings.patch.is_empty()).then_some(patch)
}

/// Adds the fields of `defaults` that `value` lacks, at any depth.
fn fill_in(value: &mut Value, defaults: Value) {
    match (value, defaults) {
        (Value::Object(fields), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill_in(fields.entry(key).or_insert(Value::Null), default);
            }
        }
        (value @ Value::Null, default) => *value = default,
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::{fs, process};

    use super::*;

    const ARGO: &str = "argocd.argoproj.io/sync-options";
    const FLUX: &str = "kustomize.toolkit.fluxcd.io/prune";

    fn node(objects: Value) -> Node {
        let node = json!({ "name": "shop", "k8s": { "extraObjects": objects } });
        serde_json::from_value(node).unwrap()
    }

    fn annotations(object: Value) -> Value {
        objects(&node(json!([object])))[0]["metadata"]["annotations"].take()
    }

    #[test]
    fn only_a_kind_that_holds_no_data_is_left_to_flux_and_argo_cd() {
        for (version, kind, is_kept) in [
            ("postgresql.cnpg.io/v1", "Cluster", true),
            ("v1", "PersistentVolumeClaim", true),
            ("v1", "Secret", true),
            ("v1", "Namespace", true),
            ("apps/v1", "StatefulSet", true),
            ("databases.example.org/v1", "Service", true),
            ("v1", "Service", false),
            ("v1", "ConfigMap", false),
            ("gateway.networking.k8s.io/v1beta1", "HTTPRoute", false),
        ] {
            let found = annotations(json!({ "apiVersion": version, "kind": kind }));
            assert_eq!(found[FLUX] == "disabled", is_kept, "{version} {kind}");
            assert_eq!(found[ARGO] == "Prune=false,Delete=false", is_kept, "{kind}");
        }
    }

    #[test]
    fn the_operators_own_annotations_do_not_undo_that() {
        let own = json!({ ARGO: "ServerSideApply=true, Prune=true", FLUX: "enabled" });
        let found = annotations(
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "annotations": own } }),
        );
        assert_eq!(found[ARGO], "ServerSideApply=true,Prune=false,Delete=false");
        assert_eq!(found[FLUX], "disabled");
    }

    /// The stand-in for kubectl tells of objects that an earlier release applied with the labels.
    #[test]
    fn the_script_prunes_no_kind_that_may_hold_data() {
        let directory = tempfile::tempdir().unwrap();
        let (kubectl, script) = (directory.path().join("kubectl"), directory.path().join("a"));
        let answers = r#"#!/bin/sh
            case $1 in
              api-resources) echo all ;;
              get) printf '%s\n' postgresql.cnpg.io/v1/Cluster core/v1/Secret apps/v1/StatefulSet \
                core/v1/PersistentVolumeClaim example.org/v1/Service networking.k8s.io/v1/Ingress ;;
              apply) printf '%s\n' "$@" ;;
            esac"#;
        fs::write(&kubectl, answers).unwrap();
        fs::set_permissions(&kubectl, fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(&script, super::super::apply::script(&node(json!([])))).unwrap();
        let path = format!(
            "{}:{}",
            directory.path().display(),
            std::env::var("PATH").unwrap()
        );
        let run = process::Command::new("sh")
            .arg(script)
            .env("PATH", path)
            .output();
        let arguments = String::from_utf8(run.unwrap().stdout).unwrap();
        let pruned = arguments
            .lines()
            .filter_map(|it| it.strip_prefix("--prune-allowlist="));
        let mut kinds: Vec<_> = pruned.filter_map(|it| it.rsplit('/').next()).collect();
        kinds.sort();
        assert_eq!(
            kinds.join(" "),
            "ConfigMap Deployment Ingress Lease NetworkPolicy PodDisruptionBudget Role RoleBinding Service ServiceAccount"
        );
    }
}
