//! The format of `plan.json`. Programs read it, so a field may be added, but none may change.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::analysis::pods::{Pod, PodKind};
use crate::node::{Encoding, MAIN, Metrics, Peers, Port, SecretRequest, Settings};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredPlan {
    pub version: u32,
    pub node: String,
    /// The reference of the main pod's image. Only a native node can lack a main pod.
    pub image: Option<String>,
    pub main_units: BTreeSet<String>,
    pub shared_units: BTreeSet<String>,
    #[serde(default)]
    pub machine_units: BTreeSet<String>,
    pub roles: BTreeMap<String, StoredRole>,
    /// `networking.hosts`: names by address.
    pub hosts: BTreeMap<String, Vec<String>>,
    pub k8s: Settings,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct StoredRole {
    pub replicas: u32,
    pub image: String,
    pub ports: BTreeMap<String, Port>,
    pub metrics: Option<Metrics>,
    pub peers: Option<Peers>,
    #[serde(flatten)]
    pub runs: Runs,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Runs {
    /// The node's image, in which systemd starts these units.
    Node { units: BTreeSet<String> },
    /// An image of the role's own, with a container for each of these units.
    Native {
        units: BTreeSet<String>,
        secrets: BTreeMap<String, StoredSecret>,
    },
    /// The image of one modular service.
    Service {
        service: String,
        companion: bool,
        /// By the name of the file in `/run/secrets`.
        secrets: BTreeMap<String, StoredSecret>,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct StoredSecret {
    pub path: String,
    pub restart: bool,
    #[serde(flatten)]
    pub value: StoredValue,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum StoredValue {
    Field {
        field: String,
        encoding: Option<Encoding>,
        variable: Option<String>,
    },
    Template {
        template: String,
        parameters: BTreeMap<String, String>,
    },
}

impl StoredPlan {
    pub fn of(plan: &Plan) -> Self {
        let node = plan.node;
        let roles = plan.pods.iter().filter(|pod| !pod.is_main());
        Self {
            version: VERSION,
            node: node.name.clone(),
            image: plan.pods.iter().find(|pod| pod.is_main()).map(Pod::image),
            main_units: node.main_units.iter().cloned().collect(),
            shared_units: node.shared_units.iter().cloned().collect(),
            machine_units: node.machine_units.iter().cloned().collect(),
            roles: roles
                .map(|pod| (pod.name.into(), StoredRole::of(pod)))
                .collect(),
            hosts: node.hosts.clone(),
            k8s: node.k8s.clone(),
        }
    }

    /// The reference of the image of `main` or of a role.
    pub fn image_of(&self, pod: &str) -> Option<&str> {
        match pod {
            MAIN => self.image.as_deref(),
            role => Some(&self.roles.get(role)?.image),
        }
    }
}

impl StoredRole {
    fn of(pod: &Pod) -> Self {
        let request = pod.request.clone();
        let units = pod.listed_units().into_iter().map(String::from).collect();
        let secrets = request.secrets.into_iter();
        let secrets = secrets
            .map(|(name, it)| (name, StoredSecret::of(it)))
            .collect();
        Self {
            replicas: request.replicas,
            image: pod.image(),
            ports: request.ports,
            metrics: request.metrics,
            peers: request.peers,
            runs: match (request.service, pod.kind) {
                (Some(service), _) => Runs::Service {
                    service,
                    companion: request.companion,
                    secrets,
                },
                (None, PodKind::Native(_)) => Runs::Native { units, secrets },
                (None, _) => Runs::Node { units },
            },
        }
    }
}

impl StoredSecret {
    fn of(request: SecretRequest) -> Self {
        let value = match request.template {
            Some(template) => StoredValue::Template {
                template,
                parameters: request.parameters,
            },
            None => StoredValue::Field {
                field: request.field.unwrap_or_default(),
                encoding: request.encoding,
                variable: request.variable,
            },
        };
        Self {
            path: request.path,
            restart: request.restart,
            value,
        }
    }
}
