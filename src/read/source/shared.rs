//! Finds the modules of a node that other files of the same project import too.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use nix_source::Files;

/// A directory with more entries than this is not searched, and its modules count as shared.
const MAX_ENTRIES: usize = 50_000;

pub struct SharedFiles {
    entry: PathBuf,
    modules: HashSet<PathBuf>,
    /// For each directory that was searched, what the files in it import.
    searched: RefCell<HashMap<PathBuf, Option<HashSet<PathBuf>>>>,
}

impl SharedFiles {
    /// `entry` is the node's module file, and `modules` are all of its files.
    pub fn new(entry: &Path, modules: Vec<PathBuf>) -> Self {
        Self {
            entry: entry.into(),
            modules: modules.into_iter().collect(),
            searched: RefCell::default(),
        }
    }

    /// The entry is the node itself, so it is never shared.
    pub fn contains(&self, file: &Path) -> bool {
        if file == self.entry {
            return false;
        }
        let common = || self.entry.ancestors().filter(|it| file.starts_with(it));
        let repository = common().find(|directory| directory.join(".git").exists());
        let Some(project) = repository.or(common().next()) else {
            return true;
        };
        let mut searched = self.searched.borrow_mut();
        let imported = searched
            .entry(project.into())
            .or_insert_with(|| self.imported_by_others(project));
        imported.as_ref().is_none_or(|it| it.contains(file))
    }

    /// All that the other Nix files below `project` reach by paths, except through the entry.
    fn imported_by_others(&self, project: &Path) -> Option<HashSet<PathBuf>> {
        let mut pending = nix_files(project)?;
        pending.retain(|path| !self.modules.contains(path));
        let mut reached = HashSet::new();
        while let Some(file) = pending.pop() {
            for named in Files::default().named_in(&file) {
                if is_nix(&named) && named != self.entry && reached.insert(named.clone()) {
                    pending.push(named);
                }
            }
        }
        Some(reached)
    }
}

fn is_nix(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nix")
}

/// The Nix files below a directory, without hidden ones and links.
fn nix_files(directory: &Path) -> Option<Vec<PathBuf>> {
    let (mut files, mut directories) = (Vec::new(), vec![directory.to_owned()]);
    let mut allowance = MAX_ENTRIES;
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            allowance = allowance.checked_sub(1)?;
            match entry.file_type() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_dir() => directories.push(entry.path()),
                Ok(kind) if kind.is_file() && is_nix(&entry.path()) => files.push(entry.path()),
                _ => {}
            }
        }
    }
    Some(files)
}
