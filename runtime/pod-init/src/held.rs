//! Why a unit must not start yet, although the other units of its pod may.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pod_spec::Document;
use pod_spec::names::HELD;
use systemd_unit::Name;

use crate::volumes::tree;

/// The reason for each unit that is held, by its name in `systemd.services`.
pub type Reasons = BTreeMap<String, String>;

/// The container `handover` writes the [`Reasons`] to this file.
pub fn file() -> PathBuf {
    Path::new(HELD).join("units.json")
}

/// Whether that container has still to say anything. Outside a cluster there is none.
pub fn is_unknown() -> bool {
    Path::new(HELD).exists() && !file().exists()
}

/// The line for the log, while the service of this full name is held.
pub fn reason(document: &Document, service: &str) -> Option<String> {
    let name = Name::new(service);
    let template = name.instance.map(|_| format!("{}@", name.prefix));
    let units = &document.links.units;
    let (unit, directories) = units
        .get_key_value(name.stem)
        .or_else(|| units.get_key_value(&template?))?;
    if is_unknown() {
        return Some(format!(
            "{service} waits for the container `handover` to ask the API server whether it runs elsewhere"
        ));
    }
    let reasons = fs::read(file()).ok();
    let reasons = reasons.and_then(|it| serde_json::from_slice::<Reasons>(&it).ok());
    let mut directories = directories.iter();
    let reason = reasons.and_then(|mut it| it.remove(unit));
    let reason = reason.or_else(|| directories.find_map(|it| other_version(it)))?;
    Some(format!("{service} {reason}"))
}

/// Whether a unit with this reason waits until the operator has chosen one of two ways.
pub fn needs_operator(reason: &str) -> bool {
    reason.contains("Apply the earlier manifests again")
}

/// A server may name its directory after its major version, and would start anew in an empty one.
fn other_version(directory: &Path) -> Option<String> {
    let is_version = |path: &Path| {
        let name = path.file_name().and_then(|it| it.to_str());
        name.is_some_and(|it| it.split('.').all(|part| part.parse::<u32>().is_ok()))
    };
    if !is_version(directory) || tree::holds_data(directory).ok()? {
        return None;
    }
    let siblings = tree::children(directory.parent()?).ok()?.into_iter();
    let mut versions = siblings.filter(|(path, it)| it.is_dir() && is_version(path));
    let (other, _) = versions.find(|(path, _)| tree::holds_data(path).unwrap_or(true))?;
    let (directory, other) = (directory.display(), other.display());
    Some(format!(
        "would start on the empty {directory}, while {other} holds the data of another version. Apply the earlier manifests again, or upgrade the data into the new directory. To start empty, run in this pod: mv {other} {other}.unused"
    ))
}

#[test]
fn an_empty_directory_beside_that_of_another_version_holds_its_unit() {
    let top = tempfile::tempdir().unwrap();
    let [old, new, other] = ["9.6", "17", "cache"].map(|name| top.path().join(name));
    for directory in [&old, &new, &other] {
        fs::create_dir(directory).unwrap();
    }
    assert_eq!(other_version(&new), None);
    fs::write(old.join("PG_VERSION"), "9.6").unwrap();
    let reason = other_version(&new).unwrap();
    assert!(reason.contains("9.6 holds the data") && needs_operator(&reason));
    assert_eq!((other_version(&old), other_version(&other)), (None, None));
    fs::write(new.join("PG_VERSION"), "17").unwrap();
    assert_eq!(other_version(&new), None);
}
