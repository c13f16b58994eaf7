//! Reads the scripts and configuration files that units name. They are not built yet, but the
//! derivation of a file that Nix writes holds its text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use nix_derivation::{Derivation, StorePath};
use serde_json::Value;

use crate::analysis::shell;
use crate::node::units::NamedFile;
use crate::node::{Evaluation, Node};

/// A unit names a script, which names a configuration file, which includes another.
const DEPTH: usize = 3;

/// Fills in the files of each evaluated unit. A derivation that is not in the store, as in the
/// sandbox of a build, is skipped, and the units are marked as incomplete.
pub fn add_named_files(node: &mut Node) {
    let Some(Evaluation { definitions, .. }) = &mut node.evaluation else {
        return;
    };
    let mut store = BTreeMap::new();
    for (name, unit) in &mut definitions.units {
        let facts = node.facts.get(name.trim_end_matches(".service"));
        let serves_web = facts.is_some_and(|it| it.serves_web);
        let mut seen = BTreeSet::new();
        let mut paths = unit.derivations.clone();
        for _ in 0..DEPTH {
            for path in std::mem::take(&mut paths) {
                if !seen.insert(path.clone()) {
                    continue;
                }
                match store.entry(path).or_insert_with_key(|path| read(path)) {
                    Stored::File(file, inputs) => {
                        unit.files.push(file.clone());
                        paths.extend_from_slice(inputs);
                    }
                    Stored::Links(file) if serves_web => unit.files.push(file.clone()),
                    Stored::Unreadable => definitions.lacks_files = true,
                    Stored::Links(_) | Stored::Other => {}
                }
            }
        }
    }
}

enum Stored {
    /// A file, and the derivations that it may name.
    File(NamedFile, Vec<String>),
    /// A directory whose build links to lasting files, as if a web server named each as a root.
    Links(NamedFile),
    /// A package, or a file that only its build knows.
    Other,
    Unreadable,
}

fn read(path: &str) -> Stored {
    let parsed = || {
        let store_path = StorePath::from_absolute_path(path.as_bytes()).ok()?;
        let name = store_path.name().strip_suffix(".drv")?;
        Derivation::from_aterm_bytes(&fs::read(path).ok()?, name).ok()
    };
    let Some(derivation) = parsed() else {
        return Stored::Unreadable;
    };
    let attribute = |name: &str| match derivation.structured_attrs() {
        Some(attributes) => attributes.get(name).map(|value| match value {
            Value::String(text) => text.clone(),
            data => data.to_string(),
        }),
        None => String::from_utf8(derivation.environment().get(name)?.clone()).ok(),
    };
    // `writeText` and its like have `text`. The generators of `pkgs.formats` have JSON in `value`.
    match attribute("text").or_else(|| attribute("value")) {
        // NixOS makes these of `script` and its like, whose text the unit has already.
        Some(_) if derivation.name().starts_with("unit-script-") => Stored::Other,
        Some(text) => {
            let name = derivation.name().to_owned();
            let inputs = derivation.input_derivations().keys();
            let inputs = inputs.map(StorePath::to_absolute_path).collect();
            Stored::File(NamedFile { name, text }, inputs)
        }
        None => {
            let phases = ["buildCommand", "installPhase", "postInstall", "postFixup"];
            let scripts = phases.into_iter().filter_map(attribute);
            let targets = scripts.flat_map(|it| link_targets(&it));
            let text: String = targets.map(|it| format!("root \"{it}\"\n")).collect();
            let name = derivation.name().to_owned();
            match text.is_empty() {
                true => Stored::Other,
                false => Stored::Links(NamedFile { name, text }),
            }
        }
    }
}

/// The paths below `/var/lib` or `/srv` to which a script makes links.
fn link_targets(script: &str) -> Vec<String> {
    let is_lasting = |text: &str| text.contains("/var/lib/") || text.contains("/srv/");
    if !is_lasting(script) {
        return Vec::new();
    }
    let commands = shell::commands(script, &BTreeMap::new());
    let links = commands
        .iter()
        .filter_map(|it| shell::program(it).filter(|it| it.0 == "ln"));
    let targets = links.filter_map(|(_, words)| words.iter().find(|it| !it.starts_with('-')));
    targets
        .filter(|it| it.starts_with('/') && is_lasting(it))
        .cloned()
        .collect()
}
