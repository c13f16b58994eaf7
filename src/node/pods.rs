//! What each pod holds. `nix/model/pods.nix` decides it.

use std::collections::BTreeMap;

use pod_spec::{Files, Links, NativePod, nullable};
use serde::Deserialize;

use super::{MAIN, Node};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodContents {
    /// The pod whose image this one runs.
    pub image_of: String,
    pub files: Files,
    pub links: Links,
    /// The paths of the entries of `secretFiles` that it gets.
    pub secret_files: Vec<String>,
    /// Only a native pod has this.
    #[serde(deserialize_with = "nullable")]
    pub native: Option<NativePod>,
    /// The files of the node that it does not get, each with the reason.
    pub withheld: BTreeMap<String, String>,
}

impl Node {
    /// For a node whose pods Nix has not decided, gives it those of the defaults: they boot NixOS,
    /// and have no links and no volumes.
    pub fn assume_pods(&mut self) {
        let plain = |name: &str| PodContents {
            image_of: MAIN.into(),
            files: Files {
                state: name == MAIN,
                ..Files::default()
            },
            links: Links::default(),
            secret_files: self.k8s.secret_files.keys().cloned().collect(),
            native: None,
            withheld: BTreeMap::new(),
        };
        let names = self.roles.keys().map(String::as_str).chain([MAIN]);
        self.pods = names.map(|name| (name.into(), plain(name))).collect();
    }
}
