//! Which files of an output directory `generate` wrote, and what they held.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::Files;

/// A JSON list of our files.
pub const NAMES: &str = ".pod-roles-files.json";
/// Their checksums, in the format of `sha256sum`.
pub const CHECKSUMS: &str = ".pod-roles/sha256sums";

/// The checksums that each of our files may have. The first release of the tool recorded none, and
/// a run that was killed leaves those of both the old file and the new.
#[derive(Clone, Default)]
pub struct Record(BTreeMap<String, BTreeSet<String>>);

impl Record {
    pub fn of(files: &Files) -> Self {
        let entry =
            |(name, contents): (&String, &Vec<u8>)| (name.clone(), [checksum(contents)].into());
        Self(files.iter().map(entry).collect())
    }

    /// Reads the files [`NAMES`] and [`CHECKSUMS`], where they exist.
    pub fn parse(names: Option<&[u8]>, checksums: Option<&[u8]>) -> Result<Self> {
        let names: Vec<String> = serde_json::from_slice(&as_written(names.unwrap_or(b"[]")))
            .with_context(|| format!("{NAMES} is damaged; restore it, or empty the directory"))?;
        let is_inside = |name: &String| {
            let mut parts = Path::new(name).components();
            !name.is_empty() && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let mut record: BTreeMap<_, _> = names
            .into_iter()
            .filter(|name| is_inside(name) && name != NAMES && name != CHECKSUMS)
            .map(|name| (name, BTreeSet::new()))
            .collect();

        let checksums = as_written(checksums.unwrap_or_default());
        for line in String::from_utf8_lossy(&checksums).lines() {
            if let Some((checksum, name)) = line.split_once("  ")
                && let Some(known) = record.get_mut(name)
            {
                known.insert(checksum.to_owned());
            }
        }
        Ok(Self(record))
    }

    /// The contents of the files [`NAMES`] and [`CHECKSUMS`].
    pub fn files(&self) -> Files {
        let names: BTreeSet<_> = self.names().chain([CHECKSUMS]).collect();
        let names = serde_json::to_string_pretty(&names).expect("strings are JSON") + "\n";
        let checksums: String = self
            .0
            .iter()
            .flat_map(|(name, known)| known.iter().map(move |sum| format!("{sum}  {name}\n")))
            .collect();
        [(NAMES, names), (CHECKSUMS, checksums)]
            .map(|(name, text)| (name.to_owned(), text.into_bytes()))
            .into()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Allows `contents` for the file `name` too.
    pub fn allow(&mut self, name: &str, contents: &[u8]) {
        let known = self.0.entry(name.to_owned()).or_default();
        known.insert(checksum(contents));
    }

    /// Whether someone has changed our file `name`, which now holds `contents`.
    pub fn was_edited(&self, name: &str, contents: &[u8]) -> bool {
        self.0.get(name).is_some_and(|known| {
            !known.is_empty()
                && !known.contains(&checksum(contents))
                && !known.contains(&checksum(&as_written(contents)))
        })
    }
}

pub fn checksum(contents: &[u8]) -> String {
    let digest = Sha256::digest(contents);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A text without the byte order mark and the carriage returns that a checkout or an editor adds.
pub fn as_written(contents: &[u8]) -> Vec<u8> {
    match str::from_utf8(contents) {
        Ok(text) => text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .into(),
        Err(_) => contents.to_vec(),
    }
}
