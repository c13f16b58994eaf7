//! Changes to files that happen together or not at all.
//!
//! Each new text is first written to a draft beside its file. Only then do drafts and files trade
//! names, which is quick and can be undone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};

const DRAFT_PREFIX: &str = ".pod-roles-draft-";

pub struct Transaction {
    root: PathBuf,
    steps: Vec<FileChange>,
    /// The directories that are removed at the end if they are empty.
    spare_directories: BTreeSet<PathBuf>,
}

struct FileChange {
    action: Action,
    draft: PathBuf,
    file: PathBuf,
}

#[derive(Clone, Copy)]
enum Action {
    Create,
    Replace,
    Remove,
}

impl Transaction {
    /// Also removes the drafts that a killed run left in `root` and beside the files `names`.
    pub fn begin<'a>(root: &Path, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let directories: BTreeSet<_> = names.filter_map(|name| Path::new(name).parent()).collect();
        for directory in directories.into_iter().chain([Path::new("")]) {
            for entry in fs::read_dir(root.join(directory)).into_iter().flatten() {
                let entry = entry?;
                if entry
                    .file_name()
                    .to_string_lossy()
                    .starts_with(DRAFT_PREFIX)
                {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(Self {
            root: root.to_owned(),
            steps: Vec::new(),
            spare_directories: BTreeSet::new(),
        })
    }

    /// Adds a file. The commit fails if one has appeared under that name by then.
    pub fn create(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        self.draft(Action::Create, name, contents)
    }

    /// Adds a file, or replaces one and keeps its mode and owner.
    pub fn write(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        let file = self.root.join(name);
        let exists = file.exists() || self.steps.iter().any(|step| step.file == file);
        let action = if exists {
            Action::Replace
        } else {
            Action::Create
        };
        self.draft(action, name, contents)
    }

    /// Removes a file, and the directories that this leaves empty.
    pub fn remove(&mut self, name: &str) {
        let directories = self.directories_above(name);
        self.spare_directories.extend(directories);
        self.push(Action::Remove, name);
    }

    pub fn commit(self) -> Result<()> {
        for (done, step) in self.steps.iter().enumerate() {
            if let Err(error) = step.run(step.action) {
                for step in self.steps[..done].iter().rev() {
                    step.run(step.action.inverse())
                        .context("cannot restore the earlier output")?;
                }
                return Err(error)
                    .with_context(|| format!("cannot replace {}", step.file.display()));
            }
        }
        Ok(())
    }

    fn directories_above(&self, name: &str) -> Vec<PathBuf> {
        let above = Path::new(name).ancestors().skip(1);
        above
            .filter(|directory| !directory.as_os_str().is_empty())
            .map(|directory| self.root.join(directory))
            .collect()
    }

    fn push(&mut self, action: Action, name: &str) -> &FileChange {
        let file = self.root.join(name);
        let draft = file.with_file_name(format!("{DRAFT_PREFIX}{}", self.steps.len()));
        self.steps.push(FileChange {
            action,
            draft,
            file,
        });
        &self.steps[self.steps.len() - 1]
    }

    fn draft(&mut self, action: Action, name: &str, contents: &[u8]) -> Result<()> {
        let missing = self
            .directories_above(name)
            .into_iter()
            .filter(|path| !path.exists());
        self.spare_directories.extend(missing);
        let step = self.push(action, name);
        step.write_draft(contents)
            .with_context(|| format!("cannot write {name}"))
    }
}

impl Drop for Transaction {
    /// After a commit the drafts hold the old texts, and otherwise the new ones.
    fn drop(&mut self) {
        for step in &self.steps {
            let _ = fs::remove_file(&step.draft);
        }
        for directory in self.spare_directories.iter().rev() {
            let _ = fs::remove_dir(directory);
        }
    }
}

impl FileChange {
    fn write_draft(&self, contents: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.draft.parent().unwrap_or(&self.draft))?;
        let mut draft = File::create_new(&self.draft)?;
        if let Ok(old) = self.file.metadata() {
            // Only root may give a file away. Others can still keep its group.
            let _ = fchown(&draft, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&draft, None, Some(old.gid())));
            draft.set_permissions(old.permissions())?;
        }
        draft.write_all(contents)?;
        draft.sync_data()
    }

    fn run(&self, action: Action) -> io::Result<()> {
        let (from, to, flags) = match action {
            Action::Create => (&self.draft, &self.file, RenameFlags::NOREPLACE),
            Action::Replace => (&self.draft, &self.file, RenameFlags::EXCHANGE),
            Action::Remove => (&self.file, &self.draft, RenameFlags::NOREPLACE),
        };
        Ok(renameat_with(CWD, from, CWD, to, flags)?)
    }
}

impl Action {
    fn inverse(self) -> Self {
        match self {
            Self::Create => Self::Remove,
            Self::Replace => Self::Replace,
            Self::Remove => Self::Create,
        }
    }
}

#[cfg(test)]
mod tests;
