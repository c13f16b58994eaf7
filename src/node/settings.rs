//! The settings of the method, `fediversity.k8s`, as `nix/describe/settings.nix` gives them.
//!
//! The defaults repeat those of `modules/options`. They serve `--no-eval`, and the `plan.json` of a
//! release that lacked an option.

use std::collections::BTreeMap;

use pod_spec::native::Level;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Bridge, Egress, External, Ingress, OpenBao, PodMonitor, PodSettings, Resources, SecretFile,
    Served, Storage, Volume,
};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub namespace: String,
    pub cluster_domain: String,
    pub registry: String,
    pub image_pull_secrets: Vec<String>,
    pub compression: LayerFormat,
    pub runtime: Runtime,
    pub pod_security: Level,
    pub storage: Storage,
    pub volumes: BTreeMap<String, Volume>,
    /// By path.
    pub secret_files: BTreeMap<String, SecretFile>,
    /// By pod: `main`, or the name of a role.
    pub resources: BTreeMap<String, Resources>,
    pub pods: BTreeMap<String, PodSettings>,
    pub bridges: BTreeMap<String, Bridge>,
    pub external: BTreeMap<String, External>,
    pub served: Served,
    pub ingress: BTreeMap<String, Ingress>,
    pub egress: Egress,
    pub pod_monitor: PodMonitor,
    pub extra_objects: Vec<Map<String, Value>>,
    pub openbao: OpenBao,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: "default".into(),
            cluster_domain: "cluster.local".into(),
            registry: "localhost".into(),
            image_pull_secrets: Vec::new(),
            compression: LayerFormat::Zstd,
            runtime: Runtime::Systemd,
            pod_security: Level::Baseline,
            storage: Storage::default(),
            volumes: BTreeMap::new(),
            secret_files: BTreeMap::new(),
            resources: BTreeMap::new(),
            pods: BTreeMap::new(),
            bridges: BTreeMap::new(),
            external: BTreeMap::new(),
            served: Served::default(),
            ingress: BTreeMap::new(),
            egress: Egress::default(),
            pod_monitor: PodMonitor::default(),
            extra_objects: Vec::new(),
            openbao: OpenBao::default(),
        }
    }
}

impl Settings {
    /// How `main`, or a role with no service, runs its units.
    pub fn runtime_of(&self, pod: &str) -> Runtime {
        let own = self.pods.get(pod).and_then(|settings| settings.runtime);
        own.unwrap_or(self.runtime)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Systemd,
    Native,
}

impl std::fmt::Display for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Systemd => "systemd",
            Self::Native => "native",
        })
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LayerFormat {
    Zstd,
    Gzip,
}
