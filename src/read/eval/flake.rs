//! What `nix flake metadata` tells.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    /// The flake's reference, with no relative path in it.
    resolved_url: String,
    /// The copy in the store that Nix evaluates.
    path: Option<PathBuf>,
    resolved: BTreeMap<String, serde_json::Value>,
}

/// The reference of a flake.
pub enum FlakeUrl {
    /// One that means the same on every machine.
    Remote(String),
    /// `git+file://`, `/home/me/site` and `?dir=nix`.
    Local {
        scheme: String,
        path: PathBuf,
        query: String,
    },
}

impl Metadata {
    pub fn url(&self) -> FlakeUrl {
        let url = &self.resolved_url;
        let (location, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let local = || {
            let (scheme, _) = location.split_once(':')?;
            let scheme = match scheme {
                "path" => "path:".to_owned(),
                _ if scheme.ends_with("file") => format!("{scheme}://"),
                _ => return None,
            };
            let path = percent_decode_str(location.strip_prefix(&scheme)?).decode_utf8_lossy();
            let path = Path::new(&*path).canonicalize().ok()?;
            (!path.starts_with("/nix/store")).then(|| FlakeUrl::Local {
                scheme,
                path,
                query: query.to_owned(),
            })
        };
        local().unwrap_or_else(|| FlakeUrl::Remote(url.clone()))
    }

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
