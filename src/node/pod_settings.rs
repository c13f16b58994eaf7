//! The settings of single pods: the options of `modules/options/pods.nix`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Node, Runtime};

/// One entry of `fediversity.k8s.pods`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PodSettings {
    pub runtime: Option<Runtime>,
    pub autoscale: Option<Autoscale>,
    pub health: Option<Health>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub patch: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Health {
    pub port: u16,
    pub path: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Autoscale {
    /// KEDA or a person sets the size.
    External,
    #[serde(untagged)]
    ByCpu(CpuTarget),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CpuTarget {
    pub min: i32,
    pub max: i32,
    pub cpu_percent: i32,
}

/// One entry of `fediversity.k8s.resources`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    pub requests: BTreeMap<String, String>,
    pub limits: BTreeMap<String, String>,
    pub containers: BTreeMap<String, Amounts>,
}

/// Quantities, by the name of the resource.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Amounts {
    pub requests: BTreeMap<String, String>,
    pub limits: BTreeMap<String, String>,
}

impl Resources {
    pub fn of_pod(&self) -> Amounts {
        Amounts {
            requests: self.requests.clone(),
            limits: self.limits.clone(),
        }
    }
}

impl Node {
    /// Whether `main` or a role can have several replicas.
    pub fn scales(&self, pod: &str) -> bool {
        let is_autoscaled = self
            .k8s
            .pods
            .get(pod)
            .is_some_and(|it| it.autoscale.is_some());
        self.roles
            .get(pod)
            .is_some_and(|role| is_autoscaled || role.replicas > 1)
    }
}
