//! What the rules know about a node, whichever way it was read.
//!
//! `nix/describe.nix` writes this shape as JSON from an evaluated node. `crate::read::source` fills it
//! from the text of the modules, and lists what the text does not tell in [`Node::gaps`].

mod facts;
mod firewall;
mod network;
mod openbao;
mod placement;
mod pod_settings;
mod pods;
mod refusal;
mod request;
mod settings;
mod storage;
mod system;
pub mod units;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

pub use facts::*;
pub use firewall::*;
pub use network::*;
pub use nix_source::{Gap, Gaps};
pub use openbao::*;
pub use placement::*;
pub use pod_settings::*;
pub use pod_spec::names::MAIN;
pub use pods::*;
pub use refusal::*;
pub use request::*;
pub use settings::*;
pub use storage::*;
pub use system::*;

pub type ImageParts = BTreeMap<String, BTreeMap<String, BTreeMap<String, String>>>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    /// The version of the description's format.
    pub version: u32,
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
    /// The lists whose definitions have a priority, such as `mainUnits` or `units.worker`. Only
    /// evaluation gives them.
    pub ranked_lists: Option<Vec<String>>,
    pub services: BTreeMap<String, ServiceImage>,
    pub acknowledged: Vec<Acknowledgement>,
    /// By the name in `systemd.services`.
    pub facts: BTreeMap<String, Facts>,
    pub k8s: Settings,
    /// By `main` or role. Only the evaluation of a node that runs as pods gives them.
    pub pods: BTreeMap<String, EvaluatedPod>,

    /// `systemd.services`, by name.
    pub systemd_services: BTreeMap<String, SystemdService>,
    /// For each name of `system.services`, the names of `systemd.services` that it makes.
    pub modular_services: BTreeMap<String, Vec<String>>,
    pub firewall: Firewall,
    /// `networking.hosts`: names by address.
    pub hosts: BTreeMap<String, Vec<String>>,

    /// What `nix/describe-units.nix` tells about the units' definitions. Only evaluation gives it.
    pub definitions: Option<units::Evaluated>,
    /// What the node has besides its units. Only the evaluation of a node that runs as pods gives it.
    pub system: Option<System>,
    /// The unit files of the built node, if the user named their directory.
    #[serde(skip)]
    pub built_units: Option<units::Units>,
    /// What the modules of pod-roles refuse in the node.
    pub refusals: Vec<Refusal>,
    /// NixOS's `warnings`.
    pub warnings: Vec<String>,
    /// The messages of the failed assertions that are not ours.
    pub assertions: Vec<String>,
    /// The files that define options under `fediversity`, the host name or the firewall.
    pub files: Vec<PathBuf>,
    /// Image tags, by `main` or role. Only a description made for `generate` has them.
    pub tags: BTreeMap<String, String>,
    /// The texts of `nix/inventory.nix`, by image, part and name. They come with the tags.
    #[serde(skip)]
    pub image_parts: ImageParts,

    /// Whether the node was read from its text alone, and so lacks the units of NixOS itself.
    #[serde(skip)]
    pub from_source: bool,
    #[serde(skip)]
    pub gaps: Gaps,
}

impl Node {
    /// Reads the JSON of `nix/describe.nix`. A flake can pin other modules than this tool's own.
    pub fn from_description(json: &str) -> anyhow::Result<Self> {
        const SKEW: &str = "use the same release of pod-roles for the node's modules and the tool";
        let node: Self = serde_json::from_str(json).map_err(|error| {
            anyhow::anyhow!("cannot read the node's description ({error}); {SKEW}")
        })?;
        anyhow::ensure!(
            node.version == 1,
            "the node's description has the format {}; {SKEW}",
            node.version
        );
        Ok(node)
    }

    /// An option beside the lists of units that was not read. It may be one more list.
    pub fn unread_list(&self) -> Option<&Gap> {
        let mut unread = self.gaps.unread.iter();
        let (_, gap) = unread.find(|(path, _)| path.len() == 3 && path[1] == "podRoles")?;
        Some(gap)
    }

    /// The built unit files if they were read, or else those of the evaluation if there was one.
    pub fn unit_files(&self) -> Option<units::Units> {
        let evaluated = self.definitions.as_ref().map(units::Evaluated::units);
        let Some(mut built) = self.built_units.clone() else {
            return evaluated;
        };
        built.add_sources(evaluated.unwrap_or_default());
        Some(built)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The node is split into pods
    #[default]
    K8s,
    /// One machine runs every unit
    Machine,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SystemdService {
    pub enable: bool,
    /// Whether it is a unit of NixOS itself. If this is not known, its name decides.
    pub platform: Option<bool>,
    /// The modules that define the unit.
    pub files: Vec<PathBuf>,
    /// The source text sets options of this unit, and certainly gives it nothing to run.
    #[serde(skip)]
    pub commandless: bool,
    #[serde(skip)]
    pub doubts: UnitDoubts,
}

/// What only evaluation can tell of a unit that was read from the source text.
#[derive(Clone, Debug, Default)]
pub struct UnitDoubts {
    /// It may have nothing to run.
    pub command: Option<Gap>,
    /// It has the name of a unit of NixOS, and may be the operator's own.
    pub platform: Option<Gap>,
    /// It may fail apart from another unit: from the one with this full name, or else from any.
    pub bonds: Vec<(Option<String>, Gap)>,
    /// It is a modular service with settings that the image of a service may not honour.
    pub image: Option<Gap>,
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::K8s => "k8s",
            Self::Machine => "machine",
        })
    }
}
