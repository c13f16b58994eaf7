//! What the rules know about a node. It comes from an [`EvaluatedNode`], or from a `TextNode` of
//! `src/no_eval`.

mod description;
mod external;
mod facts;
mod firewall;
mod network;
mod openbao;
mod placement;
mod pod_settings;
mod pods;
pub mod quantity;
mod request;
mod settings;
mod storage;
mod system;
pub mod units;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use description::*;
pub use external::*;
pub use facts::*;
pub use firewall::*;
pub use network::*;
pub use openbao::*;
pub use placement::*;
pub use pod_settings::*;
pub use pod_spec::names::MAIN;
pub use pods::*;
pub use request::*;
pub use settings::*;
pub use storage::*;
pub use system::*;

pub type ImageParts = BTreeMap<String, BTreeMap<String, BTreeMap<String, String>>>;

/// The options that the text of a node leaves out have their defaults.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    /// `networking.hostName`.
    pub name: String,
    pub method: Method,
    /// That of its images, as Kubernetes names it: `amd64`.
    pub architecture: Option<String>,

    pub roles: BTreeMap<String, RoleRequest>,
    pub units: BTreeMap<String, Vec<String>>,
    pub main_units: Vec<String>,
    pub shared_units: Vec<String>,
    pub machine_units: Vec<String>,
    pub readiness_exempt: Vec<String>,
    pub services: BTreeMap<String, ServiceImage>,
    pub acknowledged: Vec<Acknowledgement>,
    /// By the name in `systemd.services`.
    pub facts: BTreeMap<String, Facts>,
    pub k8s: Settings,

    /// `systemd.services`, by name.
    pub systemd_services: BTreeMap<String, SystemdService>,
    /// For each name of `system.services`, the names of `systemd.services` that it makes.
    pub modular_services: BTreeMap<String, Vec<String>>,
    /// By the names of `k8s.external`.
    pub replacements: BTreeMap<String, Replacement>,
    pub firewall: Firewall,
    /// `networking.hosts`: names by address.
    pub hosts: BTreeMap<String, Vec<String>>,

    /// By `main` or role.
    #[serde(skip)]
    pub pods: BTreeMap<String, PodContents>,
    #[serde(skip)]
    pub evaluation: Option<Evaluation>,
    /// The unit files of the built node, if the user named their directory.
    #[serde(skip)]
    pub built_units: Option<units::Units>,
    /// Image tags, by `main` or role. Only a node that was read for `generate` has them.
    #[serde(skip)]
    pub tags: BTreeMap<String, String>,
    /// The texts of `nix/image/inventory.nix`, by image, part and name. They come with the tags.
    #[serde(skip)]
    pub image_parts: ImageParts,
}

impl Node {
    pub fn definitions(&self) -> Option<&units::Evaluated> {
        Some(&self.evaluation.as_ref()?.definitions)
    }

    /// Only the evaluation of a node that runs as pods gives this.
    pub fn system(&self) -> Option<&System> {
        self.evaluation.as_ref()?.system.as_ref()
    }

    /// The built unit files if they were read, or else those of the evaluation if there was one.
    pub fn unit_files(&self) -> Option<units::Units> {
        let evaluated = self.definitions().map(units::Evaluated::units);
        let Some(mut built) = self.built_units.clone() else {
            return evaluated;
        };
        built.add_sources(evaluated.unwrap_or_default());
        Some(built)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The node is split into pods
    #[default]
    K8s,
    /// One machine runs every unit
    Machine,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct SystemdService {
    pub enable: bool,
    /// Whether it is a unit of NixOS itself. If this is not known, its name decides.
    pub platform: Option<bool>,
    /// The modules that define the unit.
    pub files: Vec<PathBuf>,
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::K8s => "k8s",
            Self::Machine => "machine",
        })
    }
}
