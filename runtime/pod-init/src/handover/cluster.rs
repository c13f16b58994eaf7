//! What a pod reads from the API server and writes to it: the ledger, the layout, the node's claims
//! and its pods.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pod_spec::handover::{
    Assignment, Layout, NO_PATH, OWNER_ANNOTATION, PATH_ANNOTATION, SUB_PATH_ANNOTATION, Store,
    UNITS_ANNOTATION, layout_name, ledger_name,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ledger::{Entry, Ledger};
use super::pods::{Metadata, Pod};
use crate::cluster::Api;

/// The annotation of the ledger's ConfigMap in which the operator answers a question.
const ANSWER: &str = "pod-roles/answer";
const LEDGER_VERSION: &str = "1";

/// The calls to the API server. The tests have a cluster in memory.
pub trait Server: Sync {
    fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value>;
    /// Fails softly, with `false`, if the object has changed since it was read.
    fn update(&self, path: &str, object: &Value) -> Result<bool>;
}

impl Server for Api {
    fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        Api::get(self, path, query)
    }

    fn update(&self, path: &str, object: &Value) -> Result<bool> {
        Api::update(self, path, object)
    }
}

pub struct Cluster<'a> {
    pub server: &'a dyn Server,
    pub namespace: String,
    pub node: String,
    /// The name of this pod in Kubernetes.
    pub pod: String,
}

/// The ledger at one moment, brought up to date with the claims that exist.
pub struct View {
    pub ledger: Ledger,
    /// The claims of the node about which nothing tells what they hold.
    pub unknown: Vec<String>,
    claims: BTreeMap<String, Metadata>,
    object: Value,
    as_read: Ledger,
    is_answered: bool,
}

#[derive(Deserialize)]
struct Claim {
    metadata: Metadata,
    #[serde(default)]
    status: Value,
}

impl Cluster<'_> {
    fn path(&self, rest: &str) -> String {
        format!("/api/v1/namespaces/{}/{rest}", self.namespace)
    }

    fn config_map(&self, name: &str) -> Result<Value> {
        let object = self
            .server
            .get(&self.path(&format!("configmaps/{name}")), &[]);
        object.with_context(|| format!("cannot read the ConfigMap {name}"))
    }

    fn list<T: for<'a> Deserialize<'a>>(&self, kind: &str, query: &[(&str, &str)]) -> Result<T> {
        let list = self.server.get(&self.path(kind), query);
        let mut list = list.with_context(|| format!("cannot list the {kind}"))?;
        Ok(serde_json::from_value(list["items"].take())?)
    }

    pub fn layout(&self) -> Result<Layout> {
        let object = self.config_map(&layout_name(&self.node))?;
        let text = object["data"]["layout"].as_str().unwrap_or_default();
        serde_json::from_str(text).context("cannot read the layout")
    }

    /// The work of the Job that mounts a claim which the manifests no longer have. It follows the
    /// manifests that were applied last, so it ends if they have the claim again.
    pub fn to_give(&self, claim: &str) -> Result<Assignment> {
        let Layout { stores, needs, .. } = self.layout()?;
        let is_gone = |store: &Store| stores.iter().all(|it| it.name() != store.name());
        let known = self.view()?.ledger.stores.into_values().map(|it| it.store);
        let stores = known
            .filter(|it| it.claim == claim && is_gone(it))
            .collect();
        Ok(Assignment { stores, needs })
    }

    /// The work of the Job that mounts the main claim.
    pub fn to_take(&self) -> Result<Assignment> {
        let Layout {
            mut stores, needs, ..
        } = self.layout()?;
        stores.retain(Store::is_main);
        Ok(Assignment { stores, needs })
    }

    /// The pods of the node whose containers may still run, this one among them.
    pub fn pods(&self) -> Result<Vec<Pod>> {
        let selector = format!(
            "app.kubernetes.io/managed-by=pod-roles,app.kubernetes.io/name={}",
            self.node
        );
        let mut pods: Vec<Pod> = self.list("pods", &[("labelSelector", &selector)])?;
        pods.retain(|pod| !pod.has_ended());
        Ok(pods)
    }

    pub fn view(&self) -> Result<View> {
        let object = self.config_map(&ledger_name(&self.node))?;
        let field = |name: &str| object["data"][name].as_str();
        ensure!(
            field("version").is_none_or(|it| it == LEDGER_VERSION),
            "a later release of pod-roles has written the ledger. Apply the manifests of that release"
        );
        let as_read = field("ledger").map(serde_json::from_str).transpose();
        let as_read: Ledger = as_read
            .context("cannot read the ledger")?
            .unwrap_or_default();
        // The claims are read second, so that each claim which the ledger names can be among them.
        let claims: Vec<Claim> = self.list("persistentvolumeclaims", &[])?;

        let (mut ledger, mut unknown) = (as_read.clone(), Vec::new());
        let exists = |entry: &Entry| claims.iter().any(|it| it.metadata.uid == entry.claim_uid);
        ledger.stores.retain(|_, entry| exists(entry));
        for Claim { metadata, status } in &claims {
            let is_recorded = |it: &Entry| it.claim_uid == metadata.uid;
            // A claim that no volume has been bound to holds nothing.
            if ledger.stores.values().any(is_recorded) || status["phase"] != "Bound" {
                continue;
            }
            if let Some(store) = self.store_of(metadata) {
                let entry = Entry::new(store, &metadata.uid);
                ledger.stores.insert(entry.store.name(), entry);
            } else if self.has_made(metadata)
                && metadata.annotation(PATH_ANNOTATION) != Some(NO_PATH)
            {
                unknown.push(metadata.name.clone());
            }
        }
        let claims = claims.into_iter().map(|it| it.metadata);
        Ok(View {
            ledger,
            unknown,
            claims: claims.map(|it| (it.name.clone(), it)).collect(),
            object,
            as_read,
            is_answered: false,
        })
    }

    /// Whether some manifests of this node have made the claim.
    fn has_made(&self, claim: &Metadata) -> bool {
        claim.label("app.kubernetes.io/managed-by") == Some("pod-roles")
            && claim.label("app.kubernetes.io/name") == Some(&self.node)
            && claim.name.starts_with(&self.node)
            && claim.owner_references.is_empty()
    }

    fn store_of(&self, claim: &Metadata) -> Option<Store> {
        if claim.name == self.node {
            return Some(Store::main(&self.node));
        }
        let path = Path::new(claim.annotation(PATH_ANNOTATION)?);
        let sub_path = claim.annotation(SUB_PATH_ANNOTATION);
        let sub_path = sub_path.unwrap_or(pod_spec::handover::USUAL_SUB_PATH);
        let owner = claim.annotation(OWNER_ANNOTATION);
        let units = claim.annotation(UNITS_ANNOTATION).unwrap_or_default();
        let is_directory = path.is_absolute() && path.parent().is_some();
        (self.has_made(claim) && is_directory).then(|| Store {
            claim: claim.name.clone(),
            sub_path: Some(sub_path.to_owned()).filter(|it| !it.is_empty()),
            path: pod_spec::handover::public_path(path).components().collect(),
            owner: owner.and_then(|it| it.parse().ok()).unwrap_or(0),
            units: units.split_whitespace().map(String::from).collect(),
        })
    }

    /// Whether the node had a claim before it had the ledger, which then cannot tell all that ran on it.
    pub fn has_unrecorded_past(&self, view: &View) -> bool {
        let since = view.object["metadata"]["creationTimestamp"].as_str();
        let is_older = |it: &Metadata| *it.creation_timestamp < *since.unwrap_or_default();
        view.claims
            .values()
            .any(|it| self.has_made(it) && is_older(it))
    }

    /// Writes the ledger if it differs. Returns `false` if another pod has written it since the view
    /// was read, and then all that was decided from the view must be decided anew.
    pub fn save(&self, view: View) -> Result<bool> {
        let View {
            ledger, mut object, ..
        } = view;
        if ledger == view.as_read && !view.is_answered {
            return Ok(true);
        }
        // `apply.sh` starts no Job for these claims.
        let is_vacant = |claim: &&str| {
            let mut entries = ledger.stores.values();
            entries.all(|it| it.store.claim != *claim || it.holds_nothing())
        };
        let claims = ledger.stores.values().map(|it| it.store.claim.as_str());
        object["data"] = json!({
            "version": LEDGER_VERSION,
            "ledger": serde_json::to_string(&ledger)?,
            "vacant": claims.filter(is_vacant).collect::<Vec<_>>().join(" "),
        });
        let path = self.path(&format!("configmaps/{}", ledger_name(&self.node)));
        let written = self.server.update(&path, &object);
        written.context("cannot write the ledger")
    }

    /// The start of a command for the operator.
    pub fn kubectl(&self) -> String {
        format!("kubectl --namespace {}", self.namespace)
    }

    /// The command by which the operator gives this answer.
    pub fn answer_command(&self, answer: &str) -> String {
        let (kubectl, ledger) = (self.kubectl(), ledger_name(&self.node));
        let answer = answer.replace('\'', r"'\''");
        format!("{kubectl} annotate --overwrite configmap {ledger} '{ANSWER}={answer}'")
    }

    /// The command that starts the Jobs which bring the data of a claim to the current pods.
    pub fn return_command(&self, claim: &str, owner: u32) -> String {
        let (kubectl, layout) = (self.kubectl(), layout_name(&self.node));
        format!(
            "{kubectl} get configmap {layout} --output 'jsonpath={{.data.jobs}}' | sed -e s/@CLAIM@/{claim}/g -e s/@OWNER@/{owner}/g | {kubectl} create --filename -"
        )
    }
}

impl View {
    /// Whether the operator has given this answer. Saving the view then uses the answer up.
    pub fn take_answer(&mut self, answer: &str) -> bool {
        let annotations = self.object.pointer_mut("/metadata/annotations");
        let annotations = annotations.and_then(Value::as_object_mut);
        let given = annotations.filter(|it| it.get(ANSWER).is_some_and(|it| it == answer));
        let is_given = given.and_then(|it| it.remove(ANSWER)).is_some();
        self.is_answered |= is_given;
        is_given
    }

    pub fn claim_uid(&self, claim: &str) -> Result<&str> {
        let found = self.claims.get(claim).map(|it| it.uid.as_str());
        found.with_context(|| format!("the namespace has no claim {claim}"))
    }
}
