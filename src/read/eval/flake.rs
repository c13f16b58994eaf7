//! What `nix flake metadata` tells.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::nix_path;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    /// The flake's reference, with no relative path in it.
    resolved_url: String,
    /// The copy in the store, if Nix makes one.
    pub path: Option<PathBuf>,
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

    /// The working tree, for a flake that Nix reads from one.
    pub fn checkout(&self) -> Option<Checkout> {
        let field = |name: &str| self.resolved.get(name)?.as_str();
        let tree = match field("type")? {
            "path" => field("path")?.to_owned(),
            "git" if field("rev").or(field("ref")).is_none() => {
                let encoded = field("url")?.strip_prefix("file://")?;
                percent_decode_str(encoded).decode_utf8().ok()?.into_owned()
            }
            _ => return None,
        };
        Some(Checkout {
            tree: tree.into(),
            flake_file: Path::new(field("dir").unwrap_or("")).join("flake.nix"),
        })
    }
}

/// The working tree of a flake.
pub struct Checkout {
    pub tree: PathBuf,
    /// The place of `flake.nix` in the tree.
    flake_file: PathBuf,
}

/// For each directory of the store that holds a module, the SHA-256 of its `flake.nix`.
pub type Fingerprints = BTreeMap<PathBuf, String>;

impl Checkout {
    /// A Nix function from the files of modules to their [`Fingerprints`].
    pub fn fingerprints(&self) -> Result<String> {
        let function = include_str!("fingerprints.nix");
        Ok(format!("({function}) {}", nix_path(&self.flake_file)?))
    }

    /// The directory under which an evaluation saw this tree.
    ///
    /// Only that evaluation knows it. The path changes when Nix writes a lock file, and with lazy
    /// trees it is made up anew each time and is not on the disk.
    pub fn copy_among(&self, fingerprints: Fingerprints) -> Option<PathBuf> {
        let digest = Sha256::digest(fs::read(self.tree.join(&self.flake_file)).ok()?);
        let own: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let mut copies = fingerprints.into_iter();
        Some(copies.find(|(_, fingerprint)| *fingerprint == own)?.0)
    }
}
