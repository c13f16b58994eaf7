//! The ConfigMap in which `deploy` notes what it has applied, for the next one to compare with.
//!
//! It is in no manifest, and no pod reads it. Without it, `deploy` only has less to say.

use std::collections::BTreeSet;

use anyhow::Result;
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::resource;
use crate::cluster::Cluster;
use crate::diff::{Contents, Danger};
use crate::generate::checksum;
use crate::json::{name, text};
use crate::manifests::{node_selector, selector_of_node, selector_text};
use crate::node::Node;
use crate::read::eval::Target;

const SUFFIX: &str = ".deployed";
/// The number is the version of the format. A record of another one counts as missing.
const KEY: &str = "record-1.json.zst";
const SOURCE_LABEL: &str = "pod-roles/source";

/// A hash of where a configuration lies. It stays when the node's name or namespace changes.
pub struct Source(String);

impl Source {
    pub fn of(target: &Target) -> Self {
        let place = match target {
            Target::File(module) => module.display().to_string(),
            Target::Flake { flake, name } => {
                let directory = std::fs::canonicalize(flake).map(|it| it.display().to_string());
                format!("{}#{name}", directory.as_ref().unwrap_or(flake))
            }
        };
        Self(checksum(place.as_bytes())[..32].into())
    }
}

#[derive(Deserialize, Serialize)]
pub struct Record {
    pub contents: Contents,
    /// The kind and the name of each object.
    objects: BTreeSet<(String, String)>,
}

impl Record {
    pub fn new(contents: Contents, objects: &[Value]) -> Self {
        let objects = objects
            .iter()
            .map(|it| (resource(it), name(it).into()))
            .collect();
        Self { contents, objects }
    }

    /// Takes it out of the node's objects.
    pub fn take(objects: &mut Vec<Value>, node: &str) -> Option<Self> {
        let is_record =
            |it: &mut Value| it["kind"] == "ConfigMap" && name(it) == format!("{node}{SUFFIX}");
        let object = objects.extract_if(.., is_record).next()?;
        let bytes = ByteString::deserialize(&object["binaryData"][KEY]).ok()?;
        serde_json::from_slice(&zstd::decode_all(&bytes.0[..]).ok()?).ok()
    }

    pub fn has(&self, object: &Value) -> bool {
        self.objects
            .contains(&(resource(object), name(object).into()))
    }

    pub fn kinds(&self) -> impl Iterator<Item = String> {
        self.objects.iter().map(|it| it.0.clone())
    }

    /// `apply.sh` prunes no object that was applied on the server's side.
    pub fn write(&self, cluster: &Cluster, node: &Node, source: &Source) -> Result<()> {
        let mut labels = node_selector(node);
        labels.insert(SOURCE_LABEL.into(), source.0.clone());
        let bytes = zstd::encode_all(&serde_json::to_vec(self)?[..], 0)?;
        let object = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": format!("{}{SUFFIX}", node.name), "labels": labels },
            "binaryData": { KEY: ByteString(bytes) },
        });
        let apply = [
            "apply",
            "--server-side",
            "--force-conflicts",
            "--field-manager=pod-roles",
            "--filename=-",
        ];
        cluster.run(&apply, &object.to_string()).map(drop)
    }
}

/// Finds a node that was deployed from the same source under another name, and still runs.
pub fn earlier_name(cluster: &Cluster, source: &Source, node: &str) -> Result<Option<Danger>> {
    let selector = format!("--selector={SOURCE_LABEL}={}", source.0);
    let records = match cluster.look(&["configmaps", &selector, "--all-namespaces"])? {
        Some(records) => records,
        None => cluster.get(&["configmaps", &selector])?,
    };
    for record in &records {
        let other = name(record).trim_end_matches(SUFFIX);
        let namespace = text(&record["metadata"]["namespace"]);
        let selector = format!("--selector={}", selector_text(&selector_of_node(other)));
        let found = cluster.look(&["deployments", &selector, "--namespace", namespace])?;
        if found.is_some_and(|it| !it.is_empty()) {
            let (before, after) = (
                format!("{namespace}/{other}"),
                format!("{}/{node}", cluster.namespace),
            );
            return Ok(Some(Danger::renamed(&before, &after)));
        }
    }
    Ok(None)
}
