//! The settings of the method, `fediversity.k8s`. The defaults repeat `modules/options/k8s.nix`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{OpenBao, Port};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub namespace: String,
    pub cluster_domain: String,
    pub registry: String,
    pub image_pull_secrets: Vec<String>,
    pub storage: Storage,
    /// By pod: `main`, or the name of a role.
    pub resources: BTreeMap<String, Resources>,
    pub served: Served,
    pub openbao: OpenBao,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: "default".into(),
            cluster_domain: "cluster.local".into(),
            registry: "localhost".into(),
            image_pull_secrets: Vec::new(),
            storage: Storage::default(),
            resources: BTreeMap::new(),
            served: Served::default(),
            openbao: OpenBao::default(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Storage {
    pub size: String,
    pub class_name: Option<String>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            size: "10Gi".into(),
            class_name: None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Resources {
    pub requests: BTreeMap<String, String>,
    pub limits: BTreeMap<String, String>,
}

/// The ports of the main pod, and who may reach them and the ports of the roles.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Served {
    pub ports: BTreeMap<String, Port>,
    pub sources: Sources,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Sources {
    pub cidrs: Vec<String>,
    pub namespaces: Vec<String>,
}
