//! What an apply of one output of `generate` does to a cluster that runs another.

mod dangers;
pub mod inventory;
mod reasons;
mod running;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result};
use pod_spec::handover::{Layout, layout_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{entries, text};
use crate::manifests::{is_pruned, merge, pod_of};
use crate::plan::stored::StoredPlan;
use inventory::{Inventory, Parts};
pub use running::Contents;

const VERSION: u32 = 1;

/// An output of `generate`, of this release or of an earlier one.
pub struct Snapshot {
    plan: StoredPlan,
    /// The first release wrote none.
    inventory: Inventory,
    /// By kind and name, with the pods' patches applied.
    objects: BTreeMap<(String, String), Value>,
}

#[derive(Serialize)]
pub struct Diff {
    version: u32,
    node: String,
    pub dangers: Vec<Danger>,
    pods: Vec<PodChange>,
    /// The objects other than Deployments that differ.
    objects: Vec<ObjectChange>,
}

#[derive(Serialize)]
pub struct Danger {
    pub kind: DangerKind,
    pub message: String,
}

impl Danger {
    /// Both names have the form `NAMESPACE/NODE`.
    pub fn renamed(before: &str, after: &str) -> Self {
        Self {
            kind: DangerKind::RenamedNode,
            message: format!(
                "the node is renamed from `{before}` to `{after}`: the new pods start with empty volumes, and no apply stops the old ones"
            ),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DangerKind {
    MovedUnit,
    PathLeavesVolume,
    NewMajorVersion,
    RenamedNode,
    ChangedClaim,
    ExternalServer,
}

impl fmt::Display for DangerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
struct PodChange {
    /// `main`, or the name of a role.
    pod: String,
    deployment: String,
    change: Change,
    reasons: Vec<String>,
}

#[derive(Serialize)]
struct ObjectChange {
    kind: String,
    name: String,
    change: Change,
    /// Whether an apply deletes the object once it has left the manifests.
    #[serde(skip)]
    is_pruned: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Added,
    Removed,
    /// The pods of a Deployment are replaced.
    Restarts,
    /// The object differs, and no pod restarts for it.
    Changed,
    Unchanged,
}

impl Snapshot {
    /// `read` gives the text of a file by its path below the output, if the file exists.
    pub fn read(read: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Kustomization {
            resources: Vec<String>,
            #[serde(default)]
            patches: Vec<Patch>,
        }
        #[derive(Deserialize)]
        struct Patch {
            path: String,
        }

        let required = |name: &str| read(name)?.with_context(|| format!("it has no {name}"));
        let documents = |name: &str| {
            let text = required(&format!("manifests/{name}"))?;
            let documents = serde_yaml_ng::Deserializer::from_str(&text).map(Value::deserialize);
            let documents: Result<Vec<_>, _> = documents.collect();
            documents.with_context(|| format!("manifests/{name} is damaged"))
        };
        let plan = serde_json::from_str(&required("plan.json")?).context("plan.json is damaged")?;
        let inventory = read(inventory::FILE)?.map(|text| serde_json::from_str(&text));
        let inventory = inventory.transpose().context("its inventory is damaged")?;
        let kustomization = documents("kustomization.yaml")?.pop().unwrap_or_default();
        let kustomization = Kustomization::deserialize(kustomization)
            .context("manifests/kustomization.yaml is damaged")?;

        let mut objects = BTreeMap::new();
        for name in &kustomization.resources {
            objects.extend(documents(name)?.into_iter().map(|it| (identity(&it), it)));
        }
        for Patch { path } in &kustomization.patches {
            for patch in documents(path)? {
                let object = objects.entry(identity(&patch));
                object.and_modify(|object| merge::apply(object, &patch, ""));
            }
        }
        Ok(Self {
            plan,
            inventory: inventory.unwrap_or_default(),
            objects,
        })
    }

    /// What is left of an output whose manifests cannot be read.
    pub fn of_plan(json: &str) -> Option<Self> {
        Some(Self {
            plan: serde_json::from_str(json).ok()?,
            inventory: Inventory::default(),
            objects: BTreeMap::new(),
        })
    }

    /// It is empty for an output of release 6e101f9.
    fn layout(&self) -> Layout {
        let key = ("ConfigMap".into(), layout_name(&self.plan.node));
        let json = self.objects.get(&key).map(|it| text(&it["data"]["layout"]));
        json.and_then(|it| serde_json::from_str(it).ok())
            .unwrap_or_default()
    }

    /// By `main` or role.
    fn deployments(&self) -> BTreeMap<&str, &Value> {
        let objects = self.objects.values();
        let deployments = objects.filter(|it| it["kind"] == "Deployment");
        let by_pod = deployments.filter_map(|it| Some((pod_of(it)?, it)));
        by_pod.collect()
    }

    /// The parts of a pod's image, if they were recorded.
    fn parts(&self, pod: &str) -> Option<&Parts> {
        let image = self.plan.image_of(pod)?;
        let mut images = self.inventory.0.iter();
        let found = images.find(|(owner, _)| self.plan.image_of(owner) == Some(image));
        found.map(|(_, parts)| parts)
    }
}

fn identity(object: &Value) -> (String, String) {
    let name = text(&object["metadata"]["name"]);
    (text(&object["kind"]).into(), name.into())
}

/// Each key of either map, with its two values.
fn paired<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter()
        .map(|key| (key, old.get(key), new.get(key)))
}

impl Diff {
    pub fn between(old: &Snapshot, new: &Snapshot) -> Self {
        let mut diff = Self {
            version: VERSION,
            node: new.plan.node.clone(),
            dangers: dangers::between(old, new),
            pods: Vec::new(),
            objects: Vec::new(),
        };
        let is_moved = old.plan.k8s.namespace != new.plan.k8s.namespace;
        for ((kind, name), before, after) in paired(&old.objects, &new.objects) {
            let template = |it: &Value| it.pointer("/spec/template").cloned();
            let pod = after
                .or(before)
                .filter(|_| kind == "Deployment")
                .and_then(pod_of);
            let change = match (before, after) {
                (_, None) => Change::Removed,
                (None, _) => Change::Added,
                _ if is_moved => Change::Added,
                (Some(a), Some(b)) if pod.is_some() && template(a) != template(b) => {
                    Change::Restarts
                }
                _ if before != after => Change::Changed,
                _ => Change::Unchanged,
            };
            let (kind, name) = (kind.clone(), name.clone());
            match pod {
                Some(pod) => diff.pods.push(PodChange {
                    pod: pod.into(),
                    deployment: name,
                    change,
                    reasons: match change {
                        Change::Restarts | Change::Changed => reasons::of(pod, old, new),
                        _ => Vec::new(),
                    },
                }),
                None if change == Change::Unchanged => {}
                None => diff.objects.push(ObjectChange {
                    kind,
                    name,
                    change,
                    is_pruned: before.is_some_and(is_pruned),
                }),
            }
        }
        diff
    }

    pub fn changes_nothing(&self) -> bool {
        self.objects.is_empty() && self.pods.iter().all(|it| it.change == Change::Unchanged)
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a diff is plain data") + "\n"
    }
}
