//! What `nix flake metadata` tells.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    /// The flake's reference, with no relative path in it.
    pub resolved_url: String,
    /// The copy in the store that Nix evaluates.
    path: Option<PathBuf>,
    resolved: BTreeMap<String, serde_json::Value>,
}

impl Metadata {
    /// The store's copy and the working tree, for a flake that is a copy of a working tree.
    pub fn checkout(self) -> Option<(PathBuf, PathBuf)> {
        let field = |name: &str| self.resolved.get(name)?.as_str();
        let tree = match field("type")? {
            "path" => field("path")?.to_owned(),
            "git" if field("rev").or(field("ref")).is_none() => {
                let encoded = field("url")?.strip_prefix("file://")?;
                percent_decode_str(encoded).decode_utf8().ok()?.into_owned()
            }
            _ => return None,
        };
        Some((self.path?, tree.into()))
    }
}
