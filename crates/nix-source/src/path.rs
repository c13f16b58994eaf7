//! Paths, as Nix reads them and as messages show them.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and `..` as Nix does, without a look at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

/// The file that Nix reads for `path`. Paths in a linked file start at the link's target.
pub fn resolve(path: &Path) -> PathBuf {
    let target = |path: PathBuf| match path.is_symlink() {
        true => path.canonicalize().unwrap_or(path),
        false => path,
    };
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    match target(normalize(&absolute)) {
        directory if directory.is_dir() => target(directory.join("default.nix")),
        file => file,
    }
}

/// A path for a message: relative, if it is below the working directory.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir()
        .ok()
        .filter(|here| here.parent().is_some());
    let relative = here.and_then(|here| path.strip_prefix(here).ok());
    relative.unwrap_or(path).display().to_string()
}
