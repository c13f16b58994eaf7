//! The changes that can lose data, run a unit twice, or stop an apply half-way.

use std::collections::{BTreeMap, BTreeSet};

use pod_spec::names::CLAIMS;
use serde_json::Value;

use super::{Danger, Snapshot, entries, paired, text};
use crate::analysis::{Server, in_pod};
use crate::node::MAIN;

pub fn between(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    if let Some(danger) = renamed_node(old, new) {
        return vec![danger];
    }
    let all = [moved_units, left_volumes, new_databases, changed_claims];
    all.into_iter().flat_map(|find| find(old, new)).collect()
}

fn danger(kind: &'static str, message: String) -> Danger {
    Danger { kind, message }
}

fn renamed_node(old: &Snapshot, new: &Snapshot) -> Option<Danger> {
    let [before, after] =
        [old, new].map(|it| format!("{}/{}", it.plan.k8s.namespace, it.plan.node));
    let message = format!(
        "the node is renamed from `{before}` to `{after}`: the new pods start with empty volumes, and no apply stops the old ones"
    );
    (before != after).then(|| danger("renamed-node", message))
}

fn moved_units(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let (before, after) = (old.plan.places(), new.plan.places());
    // On a node with no role of units, a unit needs no list to run in the main pod.
    let unlisted = |snapshot: &Snapshot, unit: &str| {
        let parts = snapshot.parts(MAIN);
        let exists = parts.is_none_or(|parts| parts.contains_key(&format!("{unit}.service")));
        (exists && !snapshot.plan.is_split()).then(|| in_pod(MAIN))
    };
    let moved = paired(&before, &after).filter_map(|(unit, from, to)| {
        let from = from.cloned().or_else(|| unlisted(old, unit))?;
        let to = to.cloned().or_else(|| unlisted(new, unit))?;
        let message = format!(
            "`{unit}` ran {from} and will run {to}: its files stay behind, and both may run during the rollout"
        );
        (from != to).then(|| danger("moved-unit", message))
    });
    moved.collect()
}

/// The claim, and the directory of it, at each path of a pod.
fn claims_of(deployment: &Value) -> BTreeMap<&str, (&str, &str)> {
    let spec = &deployment["spec"]["template"]["spec"];
    let claim = |name: &Value| {
        let volume = entries(&spec["volumes"]).find(|it| it["name"] == *name)?;
        volume["persistentVolumeClaim"]["claimName"].as_str()
    };
    let mounts = entries(&spec["containers"]).flat_map(|it| entries(&it["volumeMounts"]));
    let mounts = mounts.filter(|mount| !text(&mount["mountPath"]).starts_with(CLAIMS));
    let found = mounts.filter_map(|mount| {
        let place = (claim(&mount["name"])?, text(&mount["subPath"]));
        Some((text(&mount["mountPath"]), place))
    });
    found.collect()
}

fn left_volumes(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let mut dangers = Vec::new();
    let deployments = new.deployments();
    for (pod, deployment) in old.deployments() {
        let after = deployments.get(pod).map(|it| claims_of(it));
        for (path, place) in claims_of(deployment) {
            if after.as_ref().and_then(|it| it.get(path)) != Some(&place) {
                let (pod, (claim, _)) = (in_pod(pod), place);
                let message = format!(
                    "{path} {pod} leaves the claim `{claim}`: the data stays on that claim, and the pod no longer sees it there"
                );
                dangers.push(danger("path-leaves-volume", message));
            }
        }
    }
    dangers
}

fn new_databases(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let mut messages = BTreeSet::new();
    for pod in new.deployments().into_keys() {
        let Some((before, after)) = old.parts(pod).zip(new.parts(pod)) else {
            continue;
        };
        for (unit, a, b) in paired(before, after) {
            let (Some(a), Some(b)) = (a, b) else { continue };
            let server = unit.strip_suffix(".service").and_then(Server::of_name);
            for (package, a, b) in paired(&a.uses, &b.uses) {
                let is_own = |it: &&Server| it.stores_data && it.may_be_package(package);
                if let (Some(server), Some(a), Some(b)) = (server.filter(is_own), a, b)
                    && server.major(&a.version) != server.major(&b.version)
                {
                    messages.insert(format!(
                        "the database `{unit}` goes from {} to {}: back it up, and follow its own steps for an upgrade, since it may not open its old files",
                        a.version, b.version
                    ));
                }
            }
        }
    }
    let messages = messages.into_iter();
    messages.map(|it| danger("new-major-version", it)).collect()
}

fn changed_claims(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let mut dangers = Vec::new();
    for ((kind, name), before, after) in paired(&old.objects, &new.objects) {
        let claims = before
            .zip(after)
            .filter(|_| kind == "PersistentVolumeClaim");
        for field in ["accessModes", "storageClassName"] {
            if claims.is_some_and(|(a, b)| a["spec"][field] != b["spec"][field]) {
                let message = format!(
                    "`{field}` of the claim `{name}` changes, which Kubernetes refuses: give the volume a new name, and copy its data"
                );
                dangers.push(danger("changed-claim", message));
            }
        }
    }
    dangers
}
