//! What the API server tells of another pod of the node.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pod_spec::handover::{JOB_COMPONENT, Layout, UNITS_ANNOTATION, includes, overlap, public_path};
use pod_spec::names::{CLAIMS, MAIN};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub uid: String,
    pub owner_references: Vec<Value>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    pub creation_timestamp: String,
    deletion_timestamp: Option<String>,
}

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: Metadata,
    spec: Spec,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    containers: Vec<Container>,
    volumes: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    volume_mounts: Vec<Mount>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mount {
    name: String,
    mount_path: PathBuf,
}

impl Metadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }
}

impl Pod {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// `main`, or the name of a role.
    pub fn component(&self) -> &str {
        let label = self.metadata.label("app.kubernetes.io/component");
        label.unwrap_or_default()
    }

    pub fn has_ended(&self) -> bool {
        self.status["phase"] == "Succeeded" || self.status["phase"] == "Failed"
    }

    /// Whether it is past its init containers.
    pub fn has_started(&self) -> bool {
        let conditions = self.status["conditions"].as_array();
        let mut conditions = conditions.into_iter().flatten();
        conditions.any(|it| it["type"] == "Initialized" && it["status"] == "True")
    }

    /// Orders any two pods the same way for all who ask. The earlier one is less.
    pub fn age(&self) -> (&str, &str) {
        (&self.metadata.creation_timestamp, self.name())
    }

    /// Whether a unit of the pod finds the directory, or a part of it, on this claim.
    pub fn shows(&self, claim: &str, directory: &Path) -> bool {
        let is_of_claim = |mount: &Mount| {
            let mut volumes = self.spec.volumes.iter();
            volumes.any(|it| {
                it["name"] == mount.name && it["persistentVolumeClaim"]["claimName"] == claim
            })
        };
        let shows = |container: &Container| {
            let mounts = container.volume_mounts.iter();
            let mounts = mounts.filter(|it| !it.mount_path.starts_with(CLAIMS));
            let mounts = mounts.map(|it| (public_path(&it.mount_path), is_of_claim(it)));
            let overlapping = mounts.filter(|(path, _)| overlap(path, directory).is_some());
            let (outer, inner): (Vec<_>, Vec<_>) =
                overlapping.partition(|(path, _)| directory.starts_with(path));
            let visible = outer.iter().max().into_iter().chain(&inner);
            visible.into_iter().any(|(_, is_of_claim)| *is_of_claim)
        };
        self.component() != JOB_COMPONENT && self.spec.containers.iter().any(shows)
    }

    /// A pod that an earlier release made does not list its units. It may run any of them, unless it
    /// belongs to a role that rolls: that one would wait for the pods that wait for it.
    pub fn may_run(&self, unit: &str, layout: &Layout) -> bool {
        match self.metadata.annotation(UNITS_ANNOTATION) {
            Some(units) => includes(units, unit),
            None => {
                self.component() == MAIN
                    || self.is_left_over(layout)
                    || self.metadata.deletion_timestamp.is_some()
                    || self.spec.containers.iter().any(|it| it.name == unit)
            }
        }
    }

    /// Whether both are replicas of one version of a Deployment, and this one is meant to stay.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.metadata, &other.metadata);
        own.deletion_timestamp.is_none() && own.owner_references == theirs.owner_references
    }

    fn is_left_over(&self, layout: &Layout) -> bool {
        !layout.pods.contains(self.component())
    }

    /// The rest of a sentence about a wait for this pod, with what the operator can do about it.
    pub fn how_it_ends(&self, kubectl: &str, node: &str, layout: &Layout) -> String {
        let name = self.name();
        let owner = self.metadata.owner_references.first();
        match owner.and_then(|it| it["name"].as_str()) {
            _ if self.metadata.deletion_timestamp.is_some() => {
                format!("the pod {name}, which is stopping")
            }
            _ if self.is_left_over(layout) => {
                let deployment = match self.component() {
                    MAIN => node.into(),
                    role => format!("{node}-{role}"),
                };
                format!(
                    "the pod {name}, which the manifests no longer have. Run: {kubectl} delete deployment {deployment}"
                )
            }
            Some(replica_set) => format!(
                "the pod {name} of earlier manifests. If the rollout does not end it, run: {kubectl} delete replicaset {replica_set}"
            ),
            None => format!("the pod {name}"),
        }
    }
}
