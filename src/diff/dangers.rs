//! The changes that can hide or damage data where no pod could notice it, or stop an apply half-way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use pod_spec::handover::{UNITS_ANNOTATION, includes, overlap, public_path};
use pod_spec::names::{CLAIMS, OUTSIDE_STATE};
use serde_json::Value;

use super::{Danger, DangerKind, Snapshot, entries, paired, text};
use crate::analysis::{Server, in_pod};
use crate::node::External;

pub fn between(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    if let Some(danger) = renamed_node(old, new) {
        return vec![danger];
    }
    let all = [
        moved_units,
        left_volumes,
        new_databases,
        changed_claims,
        replaced_servers,
    ];
    all.into_iter().flat_map(|find| find(old, new)).collect()
}

fn danger(kind: DangerKind, message: String) -> Danger {
    Danger { kind, message }
}

fn renamed_node(old: &Snapshot, new: &Snapshot) -> Option<Danger> {
    let [before, after] =
        [old, new].map(|it| format!("{}/{}", it.plan.k8s.namespace, it.plan.node));
    (before != after).then(|| Danger::renamed(&before, &after))
}

/// The claim, and the directory of it, at each path of a pod.
fn claims_of(deployment: &Value) -> BTreeMap<PathBuf, (String, String)> {
    let spec = &deployment["spec"]["template"]["spec"];
    let claim = |name: &Value| {
        let volume = entries(&spec["volumes"]).find(|it| it["name"] == *name)?;
        volume["persistentVolumeClaim"]["claimName"].as_str()
    };
    let mounts = entries(&spec["containers"]).flat_map(|it| entries(&it["volumeMounts"]));
    let mounts = mounts.filter(|mount| !text(&mount["mountPath"]).starts_with(CLAIMS));
    let found = mounts.filter_map(|mount| {
        let place = (
            claim(&mount["name"])?.into(),
            text(&mount["subPath"]).into(),
        );
        Some((public_path(text(&mount["mountPath"]).as_ref()), place))
    });
    found.collect()
}

/// A unit may go to a pod that has no claim for its directory, if the operator has acknowledged that.
fn moved_units(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let stores = old.layout().stores;
    let of_volumes = stores
        .iter()
        .flat_map(|it| it.units.iter().map(|unit| (unit, &it.path)));
    let (before, after) = (old.deployments(), new.deployments());
    let left_behind = |(unit, path): (&String, &PathBuf)| {
        let (pod, deployment) = after.iter().find(|(_, it)| runs(it, unit))?;
        let has_moved = !before.get(pod).is_some_and(|it| runs(it, unit));
        let mut mounts = claims_of(deployment).into_keys();
        let message = format!(
            "`{unit}` will run {}, which has no claim for {}: its files stay behind",
            in_pod(pod),
            path.display()
        );
        (has_moved && mounts.all(|it| overlap(&it, path).is_none())).then_some(message)
    };
    let messages: BTreeSet<_> = of_volumes.filter_map(left_behind).collect();
    let messages = messages.into_iter();
    messages
        .map(|it| danger(DangerKind::MovedUnit, it))
        .collect()
}

pub(super) fn runs(deployment: &Value, unit: &str) -> bool {
    let units = &deployment["spec"]["template"]["metadata"]["annotations"][UNITS_ANNOTATION];
    includes(text(units), unit)
}

/// Data follows its path to any other claim. It cannot where the path gets no claim, and the pods of
/// release 6e101f9 have left no record of the path at which they mounted one.
fn left_volumes(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let mounts = |it: &'_ Snapshot| -> BTreeSet<_> {
        let deployments = it.deployments().into_values();
        deployments.flat_map(claims_of).collect()
    };
    let (before, after) = (mounts(old), mounts(new));
    let mut dangers = Vec::new();
    for (path, place @ (claim, sub_path)) in before.difference(&after) {
        let elsewhere = after.iter().find(|(_, it)| it == place);
        let shown = path.display();
        let message = match elsewhere {
            // Such a directory lasts for as long as a unit declares it.
            _ if sub_path.starts_with(OUTSIDE_STATE) => continue,
            Some((other, _)) => format!(
                "the claim `{claim}` goes from {shown} to {}, and its files with it",
                other.display()
            ),
            None if after.iter().any(|(it, _)| overlap(it, path).is_some()) => continue,
            None => format!(
                "{shown} leaves the claim `{claim}` and gets no other: the data stays on that claim, and no pod sees it"
            ),
        };
        dangers.push(danger(DangerKind::PathLeavesVolume, message));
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
                let is_own = |it: &&Server| it.stores_data() && it.may_be_package(package);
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
    messages
        .map(|it| danger(DangerKind::NewMajorVersion, it))
        .collect()
}

fn replaced_servers(old: &Snapshot, new: &Snapshot) -> Vec<Danger> {
    let servers = paired(&old.plan.k8s.external, &new.plan.k8s.external);
    let change = |(unit, before, after): (&String, Option<&External>, Option<&External>)| {
        let [from, to] = [before, after].map(|it| it.map_or("the node's own unit", |it| &it.host));
        let was_there = before.is_some() || old.deployments().values().any(|it| runs(it, unit));
        let stays = after.is_some() || new.deployments().values().any(|it| runs(it, unit));
        let message = format!(
            "the clients of `{unit}` go from {from} to {to}, and no data follows them: copy it first"
        );
        (from != to && was_there && stays).then(|| danger(DangerKind::ExternalServer, message))
    };
    servers.filter_map(change).collect()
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
                    "`{field}` of the claim `{name}` changes, which Kubernetes refuses: give the volume a new name, and its data follows"
                );
                dangers.push(danger(DangerKind::ChangedClaim, message));
            }
        }
    }
    dangers
}
