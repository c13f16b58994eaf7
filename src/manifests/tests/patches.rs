use serde_json::{Value, json};

use super::native_pod::native;
use super::plan;

/// The messages on a patch of a worker, which is native at `level`, or else boots systemd.
fn refusals(level: Option<&str>, patch: Value) -> Vec<String> {
    let pods = level.map(|level| json!({ "worker": native("worker", level) }));
    let plan = plan(json!({
        "roles": { "worker": {} },
        "pods": pods,
        "k8s": { "pods": { "worker": { "patch": patch } } },
    }));
    let findings = crate::rules::check(plan.node).into_iter();
    let messages =
        findings.filter_map(|it| Some(it.message.strip_prefix("the patch of `worker` ")?.into()));
    messages.collect()
}

fn of_pod(spec: Value) -> Value {
    json!({ "spec": { "template": { "spec": spec } } })
}

fn of_app(context: Value) -> Value {
    of_pod(json!({ "containers": [{ "name": "app", "securityContext": context }] }))
}

#[test]
fn a_patch_cannot_change_a_selector() {
    let component = json!({ "app.kubernetes.io/component": "other" });
    for (patch, field) in [
        (
            json!({ "spec": { "selector": { "matchLabels": { "a": "b" } } } }),
            "spec.selector",
        ),
        (json!({ "metadata": { "name": "other" } }), "metadata.name"),
        (
            json!({ "metadata": { "labels": component } }),
            "metadata.labels.app.kubernetes.io/component",
        ),
        (
            json!({ "spec": { "template": { "metadata": { "labels": null } } } }),
            "spec.template.metadata.labels.app.kubernetes.io/component",
        ),
        (json!({ "$patch": "delete" }), "apiVersion"),
    ] {
        assert_eq!(refusals(None, patch)[0], format!("changes `{field}`"));
    }
}

#[test]
fn a_patch_keeps_the_level_of_its_pod() {
    let host_path = json!({ "volumes": [{ "name": "a", "hostPath": { "path": "/" } }] });
    let nfs = json!({ "volumes": [{ "name": "a", "nfs": { "server": "a", "path": "/" } }] });
    let bare = json!({ "containers": [{ "name": "proxy", "image": "proxy" }] });
    // Whether "baseline" and "restricted" refuse it.
    for (patch, refused) in [
        (
            of_pod(json!({ "priorityClassName": "low" })),
            [false, false],
        ),
        (of_pod(json!({ "hostNetwork": true })), [true, true]),
        (of_pod(host_path), [true, true]),
        (of_pod(nfs), [false, true]),
        (of_pod(bare), [false, true]),
        (
            of_pod(json!({ "containers": [{ "name": "ap", "tty": true }] })),
            [true, true],
        ),
        (
            of_app(json!({ "capabilities": { "add": ["SYS_ADMIN"] } })),
            [true, true],
        ),
        (
            of_app(json!({ "capabilities": { "add": ["CHOWN"] } })),
            [false, true],
        ),
        (
            of_app(json!({ "seccompProfile": { "type": "Unconfined" } })),
            [true, true],
        ),
        (of_app(json!({ "runAsUser": 0 })), [false, true]),
        (
            of_app(json!({ "$patch": "replace", "runAsUser": 5 })),
            [false, true],
        ),
        (of_app(json!(null)), [false, true]),
    ] {
        let is_refused = |level| !refusals(Some(level), patch.clone()).is_empty();
        assert_eq!(
            ["baseline", "restricted"].map(is_refused),
            refused,
            "{patch}"
        );
    }
}

#[test]
fn no_patch_makes_systemd_privileged() {
    let node = json!({ "name": "node", "securityContext": { "privileged": true } });
    assert_eq!(
        refusals(None, of_pod(json!({ "containers": [node] }))),
        [r#"weakens the pod's security: `privileged` of the container "node""#]
    );
    assert!(refusals(None, of_pod(json!({ "hostNetwork": true }))).is_empty());
}
