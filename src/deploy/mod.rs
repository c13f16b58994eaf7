//! Compares a node with what runs in a cluster, and applies it there.

pub mod egress;
pub mod images;
pub mod lacks;
mod record;
mod running;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use pod_spec::native::Level;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::record::Record;
pub use self::record::Source;
pub use self::running::Running;
use crate::analysis::pods::PodKind;
use crate::cluster::Cluster;
use crate::diff::{Contents, Diff, Snapshot};
use crate::json::{name, text};
use crate::manifests::{self, is_pruned, pod_of};
use crate::plan::Plan;

pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// A node's manifests, beside what the cluster has of that node.
pub struct Deployment<'a> {
    pub plan: &'a Plan<'a>,
    pub cluster: &'a Cluster,
    source: &'a Source,
    files: TempDir,
    /// The objects as they will be. If the API server cannot tell, they are as they were rendered.
    pub objects: Vec<Value>,
    /// The node's objects that are there now, and that an apply concerns.
    pub live: Vec<Value>,
    pub has_namespace: bool,
    /// What the API server said against a dry run.
    pub refusal: Option<String>,
    record: Option<Record>,
}

impl<'a> Deployment<'a> {
    /// Changes nothing in the cluster.
    pub fn prepare(
        plan: &'a Plan,
        cluster: &'a Cluster,
        source: &'a Source,
        running: Running,
    ) -> Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let files = tempfile::Builder::new().permissions(private).tempdir()?;
        for (path, text) in manifests::render(plan) {
            let file = files.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(files.path()))?;
            fs::write(file, text)?;
        }
        let kustomization = format!("--kustomize={}/manifests", files.path().display());
        let rendered: Vec<_> = manifests::objects(plan).into_values().flatten().collect();
        let Running { record, live, .. } = running;
        // A dry run takes longer than all other questions together.
        let unchanged = rendered.iter().map(|new| {
            live.iter()
                .find(|it| is_same(it, new) && running::is_applied(new, it))
        });
        let is_patched = plan.pods.iter().any(|it| !it.settings.patch.is_empty());
        let dry_run = match unchanged.map(Option::<&Value>::cloned).collect() {
            Some(objects) if !is_patched => Ok(objects),
            _ => cluster.objects(&["apply", &kustomization, "--dry-run=server"]),
        };
        let has_namespace = dry_run.is_ok() || {
            let found = cluster.look(&["namespace", &cluster.namespace])?;
            found.is_none_or(|it| !it.is_empty())
        };
        let refusal = dry_run
            .as_ref()
            .err()
            .filter(|_| has_namespace)
            .map(ToString::to_string);
        let objects = dry_run.unwrap_or(rendered);
        // An object that has left the manifests and stays is worth one mention.
        let is_concerned = |it: &Value| {
            let was_applied = running::last_applied(it).is_some();
            objects.iter().any(|new| is_same(new, it))
                || is_pruned(it) && was_applied
                || record.as_ref().is_some_and(|record| record.has(it))
        };
        Ok(Self {
            live: live.into_iter().filter(is_concerned).collect(),
            plan,
            cluster,
            source,
            files,
            objects,
            has_namespace,
            refusal,
            record,
        })
    }

    /// The live version of one of [`Self::objects`].
    pub fn running(&self, object: &Value) -> Option<&Value> {
        self.live.iter().find(|it| is_same(it, object))
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |it| it["kind"] == kind)
    }

    pub fn is_new(&self) -> bool {
        !self.live.iter().any(|it| pod_of(it).is_some())
    }

    pub fn is_recorded(&self) -> bool {
        self.record
            .as_ref()
            .is_some_and(|it| it.contents == Contents::of(self.plan))
    }

    pub fn diff(&self) -> Result<Diff> {
        let new = Snapshot::of_cluster(Contents::of(self.plan), &self.objects);
        let recorded = self.record.as_ref().map(|it| it.contents.clone());
        let old = Snapshot::of_running(recorded, &self.live, &new);
        let mut diff = Diff::between(&old, &new);
        diff.dangers.extend(old.dangers_in_doubt(&new));
        if self.is_new() {
            diff.dangers.extend(record::earlier_name(
                self.cluster,
                self.source,
                &self.plan.node.name,
            )?);
        }
        Ok(diff)
    }

    /// The strictest level of Pod Security that admits all pods.
    pub fn level(&self) -> &'static str {
        let rank = |kind| match kind {
            PodKind::Native(native) if native.level == Level::Restricted => 0,
            PodKind::Native(_) => 1,
            PodKind::Systemd => 2,
        };
        lacks::LEVELS[self
            .plan
            .pods
            .iter()
            .map(|it| rank(it.kind))
            .max()
            .unwrap_or_default()]
    }

    pub fn apply(&self) -> Result<()> {
        if !self.has_namespace {
            let metadata =
                json!({ "name": self.cluster.namespace, "labels": { ENFORCE: self.level() } });
            let namespace =
                json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata });
            self.cluster
                .run(&["create", "--filename=-"], &namespace.to_string())?;
        }
        let script = self.files.path().join("apply.sh").into_os_string();
        let arguments =
            std::iter::once(script).chain(self.cluster.flags().into_iter().map(Into::into));
        let output = duct::cmd("sh", arguments)
            .stdin_null()
            .stdout_null()
            .stderr_capture()
            .unchecked()
            .run()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "the apply has failed: {}",
            errors.trim()
        );
        let record = Record::new(Contents::of(self.plan), &self.objects);
        record
            .write(self.cluster, self.plan.node, self.source)
            .context("cannot record what was applied")
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    a["kind"] == b["kind"] && name(a) == name(b)
}

/// The kind of an object as `kubectl get` takes it.
fn resource(object: &Value) -> String {
    match text(&object["apiVersion"]).split_once('/') {
        Some((group, version)) => format!("{}.{version}.{group}", text(&object["kind"])),
        None => text(&object["kind"]).into(),
    }
}
