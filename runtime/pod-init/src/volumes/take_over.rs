//! Makes a directory that another pod wrote this user's own, without root.
//!
//! Only root can change an owner. But `fsGroup` has opened the volume to every container, so this
//! user can replace each file by a copy. No other pod may have the volume, since it would go on
//! writing to the originals. Three steps follow each other, and a kill at any point loses nothing:
//!
//! 1. Files are copied in batches, and each copy is renamed over its original.
//! 2. New directories get hard links to the files, and are swapped with the old ones.
//! 3. The permissions that `fsGroup` added are removed, from the top directory last.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::native::Ownership;
use rustix::fs::{Access as Rights, AtFlags, CWD, RenameFlags};

use super::fs_group::{FsGroupUndo, is_widened};
use super::storage::{Owners, Storage};
use super::swap;
use super::tree::{self, At, Copier};
use crate::log::say;

pub const HINT: &str = "At the level \"restricted\" a volume must honour fsGroup or be open to its users; one run at \"baseline\" makes the data its users' own";

/// A batch ends at this many bytes or files. It bounds the free space that a take-over needs.
const BATCH_BYTES: u64 = 256 << 20;
const BATCH_FILES: usize = if cfg!(test) { 2 } else { 4096 };

const ENTER: Rights = Rights::READ_OK.union(Rights::EXEC_OK);
const CHANGE: Rights = ENTER.union(Rights::WRITE_OK);

/// Who else may use the volume that holds a directory.
#[derive(Clone, Copy)]
pub enum Tenancy<'a> {
    /// Nobody, because this pod holds the lock in `volume`. Below that, the directory is at `path`.
    Locked { volume: &'a Path, path: &'a Path },
    /// Nobody should, but the claim has no room for a lock.
    Sole,
    /// Other pods or replicas.
    Shared,
}

pub fn is_due(metadata: &Metadata) -> bool {
    metadata.uid() != tree::own_uid() || is_widened(metadata)
}

/// `wants` tells by its owner whether a file is to become ours.
pub fn directory(
    top: &Path,
    tenancy: Tenancy,
    wants: &dyn Fn(u32) -> bool,
    undo: &FsGroupUndo,
) -> Result<()> {
    let look = || top.symlink_metadata().at(top);
    let metadata = look()?;
    let is_foreign = metadata.uid() != tree::own_uid();
    if let Tenancy::Shared = tenancy {
        ensure!(
            !is_foreign || may(top, CHANGE),
            "it belongs to the uid {}, and its files cannot be replaced while other pods may use them. Nothing was changed. Give it to the uid {} on the storage",
            metadata.uid(),
            tree::own_uid()
        );
        return match !is_foreign && is_widened(&metadata) {
            true => undo.tree(top, &metadata, None),
            false => Ok(()),
        };
    }
    let (draft, storage) = (tree::draft(top), Storage::at(top));
    tree::remove(&draft)?;
    // With one owner for all, a copy would be no more ours than the original is.
    if !is_due(&metadata) || storage.owners == Owners::One {
        return Ok(());
    }
    let is_wanted = |it: &Metadata| it.is_file() && it.uid() != tree::own_uid() && wants(it.uid());
    ensure_possible(top, &metadata, &is_wanted, undo)?;
    if tree::holds_data(top)? {
        say(format_args!("taking over {}", top.display()));
    }
    let mut batch = Batch::new(&draft);
    tree::walk(
        top,
        &metadata,
        undo.skip,
        &mut |path, metadata| match is_wanted(metadata) {
            true => batch.add(path, metadata),
            false => Ok(()),
        },
    )?;
    batch.flush()?;
    tree::remove(&batch.linked)?;
    let lock = match tenancy {
        Tenancy::Locked { volume, path } if !storage.can_exchange => Some((volume, path)),
        _ => None,
    };
    // If they cannot be swapped safely, the directories keep their owner and stay open to us.
    if is_foreign && (storage.can_exchange || lock.is_some()) {
        rebuild(top, &metadata, &draft)?;
        tree::sync(&draft)?;
        match lock {
            Some((volume, path)) => swap::in_steps(volume, path, top)?,
            None => {
                rustix::fs::renameat_with(CWD, &draft, CWD, top, RenameFlags::EXCHANGE).at(top)?
            }
        }
        tree::sync(top)?;
        tree::remove(&draft)?;
    }
    undo.tree(top, &look()?, None)
}

/// Tries each right that the take-over needs, since `fsGroup` may not have been applied.
fn ensure_possible(
    top: &Path,
    metadata: &Metadata,
    is_wanted: &dyn Fn(&Metadata) -> bool,
    undo: &FsGroupUndo,
) -> Result<()> {
    let need = |path: &Path, rights| {
        ensure!(
            may(path, rights),
            "{} is closed to the uid {}. Nothing was changed",
            path.display(),
            tree::own_uid()
        );
        Ok(())
    };
    let is_rebuilt = metadata.uid() != tree::own_uid();
    let around = top.parent().unwrap_or(top);
    if is_rebuilt {
        need(around, Rights::WRITE_OK)?;
        need(top, CHANGE)?;
    }
    let skip = |path: &Path, it: &Metadata| !is_rebuilt && (undo.skip)(path, it);
    tree::walk(top, metadata, &skip, &mut |path, it| {
        let is_linked = is_rebuilt && it.is_file() && it.uid() != tree::own_uid();
        if is_wanted(it) {
            need(around, Rights::WRITE_OK)?;
            need(path.parent().unwrap_or(top), CHANGE)?;
            need(path, Rights::READ_OK)
        } else if is_linked {
            need(path, Rights::READ_OK | Rights::WRITE_OK)
        } else if is_rebuilt && it.is_dir() && it.uid() != tree::own_uid() {
            need(path, CHANGE)
        } else {
            Ok(())
        }
    })
}

fn may(path: &Path, rights: Rights) -> bool {
    rustix::fs::accessat(CWD, path, rights, AtFlags::EACCESS).is_ok()
}

/// Whether this user can list a directory. One that it cannot is another user's private matter.
pub fn can_enter(path: &Path, metadata: &Metadata) -> bool {
    !metadata.is_dir() || tree::own_uid() == 0 || may(path, ENTER)
}

struct Batch<'a> {
    directory: &'a Path,
    /// It keeps the whole copy of each file that has several names, under the original's inode
    /// number. So the other names find that copy in a later batch, and after a kill.
    linked: PathBuf,
    copier: Copier,
    /// Each copy, and the original that it replaces.
    waiting: Vec<(PathBuf, PathBuf)>,
    bytes: u64,
}

impl<'a> Batch<'a> {
    fn new(directory: &'a Path) -> Self {
        Self {
            directory,
            linked: tree::draft(directory),
            copier: Copier::default(),
            waiting: Vec::new(),
            bytes: 0,
        }
    }

    fn add(&mut self, path: &Path, metadata: &Metadata) -> Result<()> {
        if self.waiting.is_empty() {
            fs::create_dir(self.directory).at(self.directory)?;
        }
        let copy = self.directory.join(self.waiting.len().to_string());
        let earlier = self.linked.join(metadata.ino().to_string());
        // Another runtime may have written to either since the kill.
        let version = |it: &Metadata| (it.len(), it.mtime(), it.mtime_nsec());
        match tree::look(&earlier)? {
            Some(it) if version(&it) == version(metadata) => {
                fs::hard_link(&earlier, &copy).at(&copy)?
            }
            _ => self.copier.file(path, metadata, &copy)?,
        }
        self.waiting.push((copy, path.into()));
        self.bytes += metadata.len();
        if self.bytes >= BATCH_BYTES || self.waiting.len() >= BATCH_FILES {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        tree::sync(self.directory)?;
        for ((_, inode), copy) in self.copier.copies.drain() {
            let kept = self.linked.join(inode.to_string());
            fs::create_dir_all(&self.linked).at(&self.linked)?;
            tree::remove(&kept)?;
            fs::hard_link(copy, &kept).at(&kept)?;
        }
        for (copy, original) in self.waiting.drain(..) {
            fs::rename(copy, &original).at(&original)?;
        }
        self.bytes = 0;
        fs::remove_dir(self.directory).at(self.directory)
    }
}

/// Makes the same tree at `to`, with new directories and the same files.
fn rebuild(from: &Path, metadata: &Metadata, to: &Path) -> Result<()> {
    if metadata.is_file() {
        return fs::hard_link(from, to).at(from);
    }
    if !metadata.is_dir() {
        return Copier::default().file(from, metadata, to);
    }
    fs::create_dir(to).at(to)?;
    for (child, metadata) in tree::children(from)? {
        rebuild(
            &child,
            &metadata,
            &to.join(child.file_name().unwrap_or_default()),
        )?;
    }
    let access = Ownership {
        mode: Some(metadata.mode() & 0o7777 | 0o700),
        ..tree::access_of(metadata)
    };
    tree::finish(to, access, metadata)
}

#[cfg(test)]
mod tests;
