//! Makes a directory that another pod wrote this user's own, without root.
//!
//! Only root can change an owner. But `fsGroup` has opened the volume to every container, so this
//! user can replace each file by a copy. Three steps follow each other, and after a kill at any
//! point the directory is whole:
//!
//! 1. Files are copied in batches, and each copy is renamed over its original.
//! 2. New directories get hard links to the files, and one call swaps them with the old ones.
//! 3. The modes are narrowed again, that of the top last.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pod_spec::native::Access;
use rustix::fs::{Access as Rights, CWD, RenameFlags};

use super::tree::{self, At, Copier};
use super::widened::{Narrowing, is_widened};
use crate::log::say;

pub const HINT: &str = "At the level \"restricted\" a volume must honour fsGroup; one run at \"baseline\" makes the data its users' own";

/// A batch ends at this many bytes or files. It bounds the free space that a take-over needs.
const BATCH_BYTES: u64 = 256 << 20;
const BATCH_FILES: usize = 4096;

pub fn is_due(metadata: &Metadata) -> bool {
    metadata.uid() != tree::own_uid() || is_widened(metadata)
}

/// `wants` tells by its owner whether a file is to become ours.
pub fn directory(top: &Path, wants: &dyn Fn(u32) -> bool, narrowing: &Narrowing) -> Result<()> {
    let parent = top.parent().unwrap_or(top);
    // Another replica may be at the same directory. The lock needs a parent that we can read.
    let guard = File::open(parent).ok();
    guard.as_ref().map(File::lock).transpose().at(parent)?;
    let (draft, look) = (tree::draft(top), || top.symlink_metadata().at(top));
    tree::remove(&draft)?;
    let metadata = look()?;
    if !is_due(&metadata) {
        return Ok(());
    }
    if tree::holds_data(top)? {
        say(format_args!("taking over {}", top.display()));
    }
    let mut batch = Batch::new(&draft);
    tree::walk(
        top,
        &metadata,
        narrowing.skip,
        &mut |path, metadata| match metadata.is_file()
            && metadata.uid() != tree::own_uid()
            && wants(metadata.uid())
        {
            true => batch.add(path, metadata),
            false => Ok(()),
        },
    )?;
    batch.flush()?;
    if metadata.uid() != tree::own_uid() {
        rebuild(top, &metadata, &draft)?;
        tree::sync(&draft)?;
        rustix::fs::renameat_with(CWD, &draft, CWD, top, RenameFlags::EXCHANGE).at(top)?;
        tree::sync(top)?;
        tree::remove(&draft)?;
    }
    narrowing.tree(top, &look()?, None)
}

/// Whether this user can list a directory. One that it cannot is another user's private matter.
pub fn can_enter(path: &Path, metadata: &Metadata) -> bool {
    !metadata.is_dir() || rustix::fs::access(path, Rights::READ_OK | Rights::EXEC_OK).is_ok()
}

struct Batch<'a> {
    directory: &'a Path,
    copier: Copier,
    /// Each copy, and the original that it replaces.
    waiting: Vec<(PathBuf, PathBuf)>,
    bytes: u64,
}

impl<'a> Batch<'a> {
    fn new(directory: &'a Path) -> Self {
        Self {
            directory,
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
        self.copier.file(path, metadata, &copy)?;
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
        for (copy, original) in &self.waiting {
            fs::rename(copy, original).at(original)?;
        }
        let moved: std::collections::HashMap<_, _> = self.waiting.drain(..).collect();
        for copy in self.copier.copies.values_mut() {
            if let Some(original) = moved.get(copy) {
                copy.clone_from(original);
            }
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
    let access = Access {
        mode: Some(metadata.mode() & 0o7777 | 0o700),
        ..tree::access_of(metadata)
    };
    tree::finish(to, access, metadata)
}
