//! What each image is made of. `generate` stores it, so that a later `diff` can say what changed.
//!
//! It holds digests in the place of values, so it tells no more than the names of settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use systemd_unit::syntax::assignments;

use crate::node::Node;
use crate::node::units::words;

/// Its path below the output of `generate`.
pub const FILE: &str = ".pod-roles/inventory.json";
const STORE: &str = "/nix/store/";
const HASH_LENGTH: usize = 32;

/// The parts of each image, by the pod whose name the image has.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Inventory(pub BTreeMap<String, Parts>);

/// By the full name of a unit, the path of a file, or the name of an option.
pub type Parts = BTreeMap<String, Part>;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Part {
    /// A digest of each setting, in which a store path counts only by its name.
    pub settings: BTreeMap<String, String>,
    /// The store paths that it names, by their name without a version.
    pub uses: BTreeMap<String, Build>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Build {
    pub version: String,
    hash: String,
}

impl Inventory {
    pub fn of(node: &Node) -> Self {
        let image = |parts: &BTreeMap<String, BTreeMap<String, String>>| {
            let parts = parts.iter();
            parts
                .map(|(name, texts)| (name.clone(), Part::of(texts)))
                .collect()
        };
        let images = node.image_parts.iter();
        Self(
            images
                .map(|(pod, parts)| (pod.clone(), image(parts)))
                .collect(),
        )
    }

    /// One part on each line, so that the file's history shows which parts changed.
    pub fn json(&self) -> String {
        let image = |(pod, parts): (&String, &Parts)| {
            let lines = parts
                .iter()
                .map(|(name, part)| format!("{}:{}", json(name), json(part)));
            format!(
                "{}:{{\n{}\n}}",
                json(pod),
                lines.collect::<Vec<_>>().join(",\n")
            )
        };
        let images: Vec<_> = self.0.iter().map(image).collect();
        format!("{{{}}}\n", images.join(",\n"))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an inventory is plain data")
}

impl Part {
    /// The text named `unit` is a unit file. Any other counts as one setting.
    fn of(texts: &BTreeMap<String, String>) -> Self {
        let mut values = BTreeMap::<String, String>::new();
        let mut add =
            |key: String, value: &str| *values.entry(key).or_default() += &format!("{value}\n");
        for (name, text) in texts {
            if name != "unit" {
                add(name.clone(), text);
                continue;
            }
            for line in assignments(text) {
                if line.key != "Environment" {
                    add(format!("{}=", line.key), &line.value);
                    continue;
                }
                for variable in words(&line.value) {
                    let (name, value) = variable.split_once('=').unwrap_or((&variable, ""));
                    add(format!("${name}"), value);
                }
            }
        }
        let mut part = Self::default();
        for (key, value) in values {
            let digest = digest(&part.take_store_paths(&value));
            part.settings.insert(key, digest);
        }
        part
    }

    /// Notes the store paths of `text`, and returns it without their hashes and versions.
    fn take_store_paths(&mut self, text: &str) -> String {
        let mut pieces = text.split(STORE);
        let mut plain = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_outside = |c: char| !c.is_ascii_alphanumeric() && !"+-._?=".contains(c);
            let (path, rest) = piece.split_at(piece.find(is_outside).unwrap_or(piece.len()));
            let (name, version) = split_version(path.get(HASH_LENGTH + 1..).unwrap_or(path));
            let build = self.uses.entry(name.into()).or_insert(Build {
                version: version.into(),
                hash: String::new(),
            });
            build.hash = digest(&format!("{}{path}", build.hash));
            plain += &format!("{STORE}{name}{rest}");
        }
        plain
    }
}

/// As in Nix, a version begins after the first dash that a digit follows.
fn split_version(name: &str) -> (&str, &str) {
    let mut dashes = name.match_indices('-').map(|(at, _)| at);
    match dashes.find(|at| name[at + 1..].starts_with(|c: char| c.is_ascii_digit())) {
        Some(at) => (&name[..at], &name[at + 1..]),
        None => (name, ""),
    }
}

fn digest(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest[..4]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
