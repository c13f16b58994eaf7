//! The store paths of an image, and the references between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix_derivation::{NixHash, StorePath};
use serde::Deserialize;

/// What Nix knows of a store path.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PathInfo {
    pub path: String,
    pub nar_hash: String,
    pub nar_size: u64,
    pub references: Vec<String>,
    /// The length of its longest chain of references. [`Closure::new`] fills it in.
    #[serde(skip)]
    pub height: u32,
}

impl PathInfo {
    /// The name after the hash, such as `glibc-2.40-66`.
    pub fn name(&self) -> &str {
        let base = self.path.rsplit('/').next().unwrap_or_default();
        base.split_once('-').map_or(base, |(_, name)| name)
    }
}

pub struct Closure {
    paths: BTreeMap<String, PathInfo>,
    /// The roots of each part that another image holds too.
    shared: Vec<Vec<String>>,
}

impl Closure {
    /// The paths that are not there only for `environment.systemPackages`, which holds the tools of
    /// an administrator too. A path that `text` names counts, as does one that no other refers to.
    pub fn without_system_path(&self, text: &str) -> impl Iterator<Item = &PathInfo> {
        let referred: BTreeSet<_> = self
            .paths()
            .flat_map(|info| info.references.iter().filter(|it| **it != info.path))
            .collect();
        let is_root = |it: &&PathInfo| !referred.contains(&it.path) || text.contains(&it.path);
        let mut open: Vec<_> = self.paths().filter(is_root).collect();
        let mut found = BTreeMap::new();
        while let Some(info) = open.pop() {
            if info.name() != "system-path" && found.insert(&info.path, info).is_none() {
                open.extend(info.references.iter().map(|it| &self.paths[it]));
            }
        }
        found.into_values()
    }

    pub(super) fn new(paths: Vec<PathInfo>, shared: Vec<Vec<String>>) -> Result<Self> {
        let mut known = BTreeMap::new();
        for mut info in paths {
            let base = info.path.rsplit('/').next().unwrap_or_default();
            StorePath::from_basename(base.as_bytes())
                .with_context(|| format!("{} is not a store path", info.path))?;
            // Nix spells one hash in several ways.
            let hash: NixHash = info
                .nar_hash
                .parse()
                .with_context(|| format!("cannot read the hash of {}", info.path))?;
            info.nar_hash = hash.to_sri_string();
            known.insert(info.path.clone(), info);
        }
        let references = known.values().flat_map(|info| &info.references);
        for path in references.chain(shared.iter().flatten()) {
            ensure!(known.contains_key(path), "the closure lacks {path}");
        }
        let heights = heights(&known);
        for (info, height) in known.values_mut().zip(heights) {
            info.height = height;
        }
        Ok(Self {
            paths: known,
            shared,
        })
    }

    /// Asks Nix for the closure of `roots` and `shared`, which may be links to store paths.
    pub fn query(roots: &[PathBuf], shared: &[PathBuf]) -> Result<Self> {
        let requisites = |roots: &[PathBuf]| -> Result<Vec<String>> {
            let roots: Result<Vec<_>, _> = roots.iter().map(std::path::absolute).collect();
            let listing = nix_store(&["--query", "--requisites"], &roots?)?;
            Ok(listing.lines().map(String::from).collect())
        };
        let mut paths = Vec::new();
        // In batches, since a command line has a limit.
        for batch in requisites(&[roots, shared].concat())?.chunks(2000) {
            let dump = nix_store(&["--dump-db"], batch)?;
            paths.extend(parse_dump(&dump).context("cannot read what nix-store --dump-db wrote")?);
        }
        let shared: Result<_> = shared.chunks(1).map(requisites).collect();
        Self::new(paths, shared?)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathInfo> {
        self.paths.values()
    }

    /// The closure of each part that another image holds too.
    pub(super) fn shared_parts(&self) -> impl Iterator<Item = Vec<&PathInfo>> {
        self.shared.iter().map(|roots| {
            let mut seen = BTreeSet::new();
            let mut pending: Vec<_> = roots.iter().collect();
            while let Some(path) = pending.pop() {
                if seen.insert(path) {
                    pending.extend(&self.paths[path].references);
                }
            }
            seen.into_iter().map(|path| &self.paths[path]).collect()
        })
    }
}

/// The height of each path, in order. It does not recurse, since a chain of references has no limit.
fn heights(paths: &BTreeMap<String, PathInfo>) -> Vec<u32> {
    let mut heights = BTreeMap::new();
    let mut pending: Vec<_> = paths.keys().map(|path| (path, false)).collect();
    while let Some((path, references_done)) = pending.pop() {
        let references = paths[path].references.iter().filter(|&other| other != path);
        if references_done {
            let height = references.map(|other| heights[other] + 1).max();
            heights.insert(path, height.unwrap_or(0));
        } else if !heights.contains_key(path) {
            heights.insert(path, 0);
            pending.push((path, true));
            pending.extend(references.map(|other| (other, false)));
        }
    }
    heights.into_values().collect()
}

fn nix_store(flags: &[&str], paths: &[impl AsRef<OsStr>]) -> Result<String> {
    let output = Command::new("nix-store")
        .args(flags)
        .args(paths)
        .output()
        .context("cannot run nix-store, which knows the closure; install Nix")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cannot find the closure: {}",
        complaint.trim().trim_start_matches("error: ")
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// Reads `nix-store --dump-db`, whose format, unlike that of `nix path-info`, every Nix shares.
fn parse_dump(dump: &str) -> Option<Vec<PathInfo>> {
    let mut lines = dump.lines();
    let mut paths = Vec::new();
    while let Some(path) = lines.next() {
        let nar_hash = format!("sha256:{}", lines.next()?);
        let nar_size = lines.next()?.parse().ok()?;
        let _deriver = lines.next()?;
        let count = lines.next()?.parse().ok()?;
        paths.push(PathInfo {
            path: path.into(),
            nar_hash,
            nar_size,
            references: lines.by_ref().take(count).map(String::from).collect(),
            height: 0,
        });
    }
    Some(paths)
}
