//! What runs in a cluster, in the form of an output of `generate`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::inventory::Inventory;
use super::{Danger, DangerKind, Snapshot, dangers, entries, identity, text};
use crate::analysis::Server;
use crate::node::{MAIN, Runtime};
use crate::plan::Plan;
use crate::plan::stored::StoredPlan;

/// The annotations that kubectl and the controllers keep for themselves.
const BOOKKEEPING: [&str; 2] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
];

/// What the objects do not tell of a node. `deploy` keeps it in the cluster.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Contents {
    plan: StoredPlan,
    inventory: Inventory,
}

impl Contents {
    pub fn of(plan: &Plan) -> Self {
        let mut stored = StoredPlan::of(plan);
        // One of these may be a Secret, and the record is a ConfigMap.
        stored.k8s.extra_objects.clear();
        Self {
            plan: stored,
            inventory: Inventory::of(plan.node),
        }
    }
}

impl Snapshot {
    /// `objects` are those that the API server has, or would have after an apply.
    pub fn of_cluster(Contents { plan, inventory }: Contents, objects: &[Value]) -> Self {
        let objects = objects.iter().map(|it| (identity(it), wanted_state(it)));
        Self {
            plan,
            inventory,
            objects: objects.collect(),
        }
    }

    /// The node that runs, before it becomes `new`. Something other than `deploy` may have applied
    /// it. Then the record is stale or missing, and the Deployments must tell what they can.
    pub fn of_running(recorded: Option<Contents>, objects: &[Value], new: &Self) -> Self {
        let guess = Contents {
            plan: new.plan.clone(),
            inventory: Inventory::default(),
        };
        let mut old = Self::of_cluster(guess, objects);
        let deployments = old.deployments();
        let is_current = |it: &Contents| {
            deployments
                .iter()
                .all(|(pod, live)| it.plan.image_of(pod) == Some(image(live)))
        };
        if let Some(contents) = recorded.filter(is_current) {
            return Self::of_cluster(contents, objects);
        }
        let mut plan = new.plan.clone();
        for (&pod, live) in &deployments {
            match plan.roles.get_mut(pod) {
                Some(role) => role.image = image(live).into(),
                None if pod == MAIN => plan.image = Some(image(live).into()),
                None => {}
            }
            if new
                .deployments()
                .get(pod)
                .is_some_and(|it| runtime(it) != runtime(live))
            {
                plan.k8s.pods.entry(pod.into()).or_default().runtime = Some(runtime(live));
            }
            plan.k8s
                .external
                .retain(|unit, _| !dangers::runs(live, unit));
        }
        old.plan = plan;
        old
    }

    /// With no record of the running images, a new image may hide these dangers, so they count.
    pub fn dangers_in_doubt(&self, new: &Self) -> Vec<Danger> {
        let mut dangers = Vec::new();
        let is_unknown = |pod: &&str| {
            self.parts(pod).is_none()
                && new
                    .plan
                    .image_of(pod)
                    .is_some_and(|it| self.plan.image_of(pod) != Some(it))
        };
        let pods: Vec<_> = self.deployments().into_keys().filter(is_unknown).collect();
        let mut doubt = |kind, what: String| {
            let message =
                format!("`deploy` did not apply what runs now, so it cannot tell whether {what}");
            dangers.push(Danger { kind, message });
        };
        let parts = pods
            .iter()
            .filter_map(|it| new.parts(it))
            .flat_map(|it| it.keys());
        for unit in parts
            .filter_map(|it| it.strip_suffix(".service"))
            .collect::<BTreeSet<_>>()
        {
            if Server::of_name(unit).is_some_and(Server::stores_data) {
                doubt(
                    DangerKind::NewMajorVersion,
                    format!("`{unit}` gets a new major version"),
                );
            }
        }
        for (unit, server) in self.plan.k8s.external.iter().filter(|_| !pods.is_empty()) {
            doubt(
                DangerKind::ExternalServer,
                format!("the clients of `{unit}` already use {}", server.host),
            );
        }
        dangers
    }
}

fn image(deployment: &Value) -> &str {
    text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"])
}

fn runtime(deployment: &Value) -> Runtime {
    let mut containers = entries(&deployment["spec"]["template"]["spec"]["containers"]);
    match containers.any(|it| it["command"][1] == "unit") {
        true => Runtime::Native,
        false => Runtime::Systemd,
    }
}

/// The object without what changes by itself.
fn wanted_state(object: &Value) -> Value {
    let (mut state, metadata) = (object.clone(), &object["metadata"]);
    let annotations = metadata["annotations"].as_object().into_iter().flatten();
    let annotations = annotations.filter(|(key, _)| !BOOKKEEPING.contains(&key.as_str()));
    let annotations =
        Value::from_iter(annotations.map(|(key, value)| (key.clone(), value.clone())));
    state["metadata"] = json!({ "name": metadata["name"], "labels": metadata["labels"], "annotations": annotations });
    state["status"] = Value::Null;
    // The pods renew these.
    if object["kind"] == "Lease" {
        state["spec"] = Value::Null;
    }
    state
}

#[test]
fn the_record_holds_no_secret_of_the_manifests() {
    let secret = json!({ "kind": "Secret", "stringData": { "password": "hunter2" } });
    let node = json!({ "name": "shop", "k8s": { "extraObjects": [secret] } });
    let node = serde_json::from_value(node).unwrap();
    let plan = Plan::new(&node, "tag");
    assert!(plan.json().contains("hunter2"));
    assert!(!json!(Contents::of(&plan)).to_string().contains("hunter2"));
}
