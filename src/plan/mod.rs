//! What runs where, as data. It is the content of `plan.json`, and the only input of the manifests.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::node::{
    Encoding, MAIN, Metrics, Node, Peers, Port, RoleRequest, SecretRequest, Settings,
};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub version: u32,
    pub node: String,
    /// The reference of the node's image.
    pub image: String,
    pub main_units: BTreeSet<String>,
    pub shared_units: BTreeSet<String>,
    pub roles: BTreeMap<String, Role>,
    /// `networking.hosts`: names by address.
    pub hosts: BTreeMap<String, Vec<String>>,
    pub k8s: Settings,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Role {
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
    /// The image of one modular service.
    Service(Service),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Service {
    pub service: String,
    pub companion: bool,
    /// By the name of the file in `/run/secrets`.
    pub secrets: BTreeMap<String, Secret>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Secret {
    pub path: String,
    pub restart: bool,
    #[serde(flatten)]
    pub value: SecretValue,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum SecretValue {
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

impl Plan {
    /// The plan of a node that passed its check. An image that the node gives no tag gets `tag`.
    pub fn new(node: &Node, tag: &str) -> Self {
        let image = |repository: &str, pod: &str| {
            let tag = node.tags.get(pod).map_or(tag, String::as_str);
            format!("{}/{repository}:{tag}", node.k8s.registry)
        };
        let role = |name: &String, request: &RoleRequest| {
            let (image, runs) = match &request.service {
                Some(service) => (
                    image(&format!("{}-{name}", node.name), name),
                    Runs::Service(Service::new(service, request)),
                ),
                None => {
                    let units = node.units.get(name).into_iter().flatten();
                    let units = units.cloned().collect();
                    (image(&node.name, MAIN), Runs::Node { units })
                }
            };
            Role {
                replicas: request.replicas,
                image,
                ports: request.ports.clone(),
                metrics: request.metrics.clone(),
                peers: request.peers.clone(),
                runs,
            }
        };
        Self {
            version: VERSION,
            node: node.name.clone(),
            image: image(&node.name, MAIN),
            main_units: node.main_units.iter().cloned().collect(),
            shared_units: node.shared_units.iter().cloned().collect(),
            roles: (node.roles.iter())
                .map(|(name, request)| (name.clone(), role(name, request)))
                .collect(),
            hosts: node.hosts.clone(),
            k8s: node.k8s.clone(),
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a plan is plain data") + "\n"
    }

    /// The reference of the image of `main` or of a role.
    pub fn image_of(&self, pod: &str) -> &str {
        self.roles.get(pod).map_or(&self.image, |role| &role.image)
    }

    /// The name of the Deployment, ServiceAccount and Service of `main` or of a role.
    pub fn object_name(&self, pod: &str) -> String {
        match pod {
            MAIN => self.node.clone(),
            role => format!("{}-{role}", self.node),
        }
    }
}

impl Service {
    fn new(service: &str, request: &RoleRequest) -> Self {
        Self {
            service: service.to_owned(),
            companion: request.companion,
            secrets: (request.secrets.iter())
                .map(|(name, secret)| (name.clone(), Secret::new(secret.clone())))
                .collect(),
        }
    }
}

impl Secret {
    fn new(request: SecretRequest) -> Self {
        let value = match request.template {
            Some(template) => SecretValue::Template {
                template,
                parameters: request.parameters,
            },
            None => SecretValue::Field {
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
