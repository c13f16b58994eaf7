//! What only evaluation knows of a pod. `nix/pods.nix` decides it.

use pod_spec::{Files, Links, NativePod};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EvaluatedPod {
    /// The pod whose image this one runs.
    pub image_of: String,
    pub files: Files,
    pub links: Links,
    /// The paths of the entries of `secretFiles` that it gets.
    pub secret_files: Vec<String>,
    /// Only a native pod has this.
    pub native: Option<NativePod>,
}
