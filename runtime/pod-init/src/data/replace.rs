//! Replaces what a directory holds, so that a kill leaves the old files or the new.
//!
//! The directory may be a mount, so it cannot be swapped with another. The new files are staged
//! inside it, in a directory whose name tells how far the work has come:
//!
//! 1. [`STAGING`]: they are arriving. The old files count, and whoever finds this removes it.
//! 2. [`COMMITTED`]: they are whole, and they count. The old files are being removed.
//! 3. [`EMPTIED`]: they are being moved into place.
//!
//! A runner finishes the last two steps if they were cut off, and starts no unit on a half of them.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::data::Part;
use pod_spec::native::Container;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use crate::log::Status;
use crate::units::Pod;
use crate::volumes::lock;
use crate::volumes::squash::reach;
use crate::volumes::tree::{self, At};

const STAGING: &str = ".pod-roles.import";
const COMMITTED: &str = ".pod-roles.import-committed";
const EMPTIED: &str = ".pod-roles.import-emptied";
// What each of these holds.
const NEW: &str = "new";
const PLAN: &str = "plan.json";

#[derive(Deserialize, Serialize)]
struct Plan {
    /// The paths inside the directory that stay as they are.
    keep: Vec<PathBuf>,
    /// The directories of which the archive has only some entries. Their other entries stay too.
    partial: BTreeSet<PathBuf>,
}

pub struct Import<'a> {
    top: &'a Path,
    plan: Plan,
    _lock: File,
}

/// Whether it belongs to us or to the file system, and is no data.
pub fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".pod-roles") || name == "lost+found"
}

pub fn is_unfinished(top: &Path) -> bool {
    [COMMITTED, EMPTIED].iter().any(|it| exists(&top.join(it)))
}

fn exists(path: &Path) -> bool {
    tree::look(path).is_ok_and(|it| it.is_some())
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    reach(from, || fs::rename(from, to)).at(from)
}

fn try_lock(top: &Path) -> Result<Option<File>> {
    let directory = reach(top, || File::open(top)).at(top)?;
    Ok(lock::succeeded(directory.try_lock())
        .at(top)?
        .then_some(directory))
}

impl<'a> Import<'a> {
    pub fn begin(top: &'a Path, keep: Vec<PathBuf>) -> Result<Self> {
        let Some(_lock) = try_lock(top)? else {
            anyhow::bail!("another import into {} is at work", top.display());
        };
        finish(top)?;
        let partial = BTreeSet::new();
        Ok(Self {
            top,
            plan: Plan { keep, partial },
            _lock,
        })
    }

    /// Fails if the import would replace data that it must not, or could not remove it.
    pub fn check(&self, may_replace: bool) -> Result<()> {
        for path in self
            .plan
            .old_entries(self.top, &self.top.join(STAGING).join(NEW))?
        {
            let metadata = tree::status(&path)?;
            ensure!(
                may_replace || metadata.is_dir() && !tree::holds_data(&path)?,
                "{} holds data, if only that of a first start. Pass `--replace` to replace it",
                self.top.display()
            );
            tree::walk(&path, &metadata, &|_, _| false, &mut |path, _| {
                let parent = path.parent().unwrap_or(path);
                let may_write = || rustix::fs::access(parent, Access::WRITE_OK).is_ok();
                ensure!(
                    tree::own_uid() == 0
                        || may_write()
                        || tree::status(parent)?.uid() == tree::own_uid(),
                    "{} belongs to another user, so it cannot be replaced",
                    parent.display()
                );
                Ok(())
            })?;
        }
        Ok(())
    }

    /// `fill` makes the new tree at the path that it gets, and returns its partial directories.
    pub fn stage(&mut self, fill: impl FnOnce(&Path) -> Result<BTreeSet<PathBuf>>) -> Result<()> {
        let staging = self.top.join(STAGING);
        reach(self.top, || DirBuilder::new().mode(0o700).create(&staging)).at(&staging)?;
        let partial = fill(&staging.join(NEW))?.into_iter();
        self.plan.partial = partial.map(|it| self.top.join(it)).collect();
        let (file, plan) = (staging.join(PLAN), serde_json::to_vec(&self.plan)?);
        reach(&staging, || fs::write(&file, &plan)).at(&file)?;
        ensure!(
            tree::status(&staging.join(NEW))?.is_dir(),
            "no directory has arrived"
        );
        tree::sync(self.top)
    }

    pub fn commit(self) -> Result<()> {
        rename(&self.top.join(STAGING), &self.top.join(COMMITTED))?;
        tree::sync(self.top)?;
        finish(self.top)
    }
}

impl Drop for Import<'_> {
    fn drop(&mut self) {
        // A runner tries again.
        let _ = tree::remove(&self.top.join(STAGING));
    }
}

impl Plan {
    /// Whether some of what the directory holds stays.
    fn is_merged(&self, directory: &Path) -> bool {
        self.partial.contains(directory) || self.keep.iter().any(|it| it.starts_with(directory))
    }

    /// What must go from `directory`, whose new version is `new`.
    fn old_entries(&self, directory: &Path, new: &Path) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for (path, metadata) in tree::children(directory)? {
            let twin = new.join(path.file_name().unwrap_or_default());
            if is_ours(&path)
                || self.keep.contains(&path)
                || self.partial.contains(directory) && tree::look(&twin)?.is_none()
            {
                continue;
            }
            match metadata.is_dir() && self.is_merged(&path) {
                true => found.extend(self.old_entries(&path, &twin)?),
                false => found.push(path),
            }
        }
        Ok(found)
    }

    /// A new pod may have made its declared directories and files in `to` meanwhile.
    fn move_entries(&self, from: &Path, to: &Path) -> Result<()> {
        tree::set_mode(from, 0o700)?;
        for (path, metadata) in tree::children(from)? {
            let target = to.join(path.file_name().unwrap_or_default());
            if is_ours(&target) || self.keep.contains(&target) {
                continue;
            }
            if exists(&target) && self.is_merged(&target) {
                if metadata.is_dir() {
                    self.move_entries(&path, &target)?;
                }
                continue;
            }
            tree::remove(&target)?;
            // To move a directory is to write its entry `..`.
            let is_closed = metadata.is_dir() && metadata.mode() & 0o200 == 0;
            if is_closed {
                tree::set_mode(&path, metadata.mode() | 0o200)?;
            }
            rename(&path, &target)?;
            if is_closed {
                tree::set_mode(&target, metadata.mode())?;
            }
        }
        Ok(())
    }
}

/// Takes an import from any step to its end. The caller holds the lock.
pub(super) fn finish(top: &Path) -> Result<()> {
    let [staging, committed, emptied] = [STAGING, COMMITTED, EMPTIED].map(|it| top.join(it));
    let plan = |step: &Path| {
        let file = step.join(PLAN);
        serde_json::from_slice::<Plan>(&reach(&file, || fs::read(&file)).at(&file)?).at(&file)
    };
    tree::remove(&staging)?;
    if tree::look(&committed)?.is_some() {
        for path in plan(&committed)?.old_entries(top, &committed.join(NEW))? {
            tree::remove(&path)?;
        }
        tree::sync(top)?;
        rename(&committed, &emptied)?;
    }
    if tree::look(&emptied)?.is_some() {
        tree::sync(top)?;
        plan(&emptied)?.move_entries(&emptied.join(NEW), top)?;
        tree::sync(top)?;
        rename(&emptied, &staging)?;
        tree::remove(&staging)?;
    }
    Ok(())
}

/// What the runner of one container does about imports that were cut off.
pub struct Recovery {
    /// The directories that its container handles, and those that its unit writes.
    own: Vec<PathBuf>,
    written: Vec<PathBuf>,
    status: Status,
}

impl Recovery {
    pub fn new(pod: &Pod, container: &Container) -> Self {
        let parts = Part::all(&pod.document.pod, &pod.native, &pod.layout);
        let tops = |is_meant: &dyn Fn(&&Part) -> bool| {
            parts
                .iter()
                .filter(is_meant)
                .map(|it| it.top.clone())
                .collect()
        };
        Self {
            own: tops(&|it| it.container.as_ref() == Some(&container.name) && it.has_rights),
            written: tops(&|it| it.writers.contains(&container.unit)),
            status: Status::default(),
        }
    }

    /// An import that is still at work holds the lock.
    pub fn finish_own(&mut self) {
        let mut left = self
            .own
            .iter()
            .filter(|it| is_unfinished(it) || exists(&it.join(STAGING)));
        let outcome = left.try_for_each(|top| try_lock(top)?.map_or(Ok(()), |_lock| finish(top)));
        let trouble = outcome
            .err()
            .map(|it| format!("cannot finish an import: {it:#}"));
        self.status.set(trouble.unwrap_or_default());
    }

    /// The line for the log, while the unit must not start.
    pub fn obstacle(&self, unit: &str) -> Option<String> {
        let top = self.written.iter().find(|it| is_unfinished(it))?;
        Some(format!(
            "{unit} waits for the end of an import into {}",
            top.display()
        ))
    }
}
