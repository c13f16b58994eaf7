//! Stops the build of an image whose scripts or configuration name a file that it lacks on purpose.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Closure;
use super::closure::PathInfo;

/// A store path of more bytes than this is a package, and no script or configuration file.
const LARGEST: u64 = 1 << 20;

pub fn ensure_unnamed(absent: &[String], closure: &Closure) -> Result<()> {
    if absent.is_empty() {
        return Ok(());
    }
    for file in closure.without_system_path("").filter_map(written_by_nixos) {
        let Ok(text) = fs::read_to_string(&file) else {
            continue;
        };
        for path in absent {
            ensure!(
                !names(&text, path),
                "{} names {path}, which the image lacks since only the units of other pods were \
                 known to read it: add \"{path}\" to the `restartTriggers` of the unit that reads it",
                file.display()
            );
        }
    }
    Ok(())
}

/// NixOS writes a text as a store path of one file, or as the one program in `bin`.
pub fn written_by_nixos(info: &PathInfo) -> Option<PathBuf> {
    let path = Path::new(&info.path);
    if info.nar_size > LARGEST {
        return None;
    }
    if path.is_file() {
        return Some(path.into());
    }
    let name = info.name().trim_start_matches("unit-script-");
    Some(path.join("bin").join(name))
}

fn names(text: &str, path: &str) -> bool {
    let continues = |next: char| next.is_alphanumeric() || "._".contains(next);
    let mut lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
    lines.any(|line| {
        line.match_indices(path).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + path.len()..]);
            !before.ends_with(continues) && !after.starts_with(continues) && !after.starts_with('-')
        })
    })
}
