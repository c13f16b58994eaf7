//! Walks, copies and removes trees of files. Nothing here follows a link.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{
    FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink,
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pod_spec::names::FS_GROUP;
use pod_spec::native::Access;
use rustix::fs::{AtFlags, CWD, Mode, Timespec, Timestamps};

const DRAFT_SUFFIX: &str = ".pod-roles-draft";

/// Adds the path to the error of a call.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        #[cfg(test)]
        crate::kill::point();
        self.with_context(|| path.display().to_string())
    }
}

pub fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// `None` if nothing is at the path.
pub fn look(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome.map(Some).at(path),
    }
}

pub fn children(directory: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory).at(directory)? {
        let path = entry.at(directory)?.path();
        found.extend(look(&path)?.map(|metadata| (path, metadata)));
    }
    Ok(found)
}

/// Visits each path after all that lies below it. So the top shows whether a walk came to its end.
pub fn walk(
    path: &Path,
    metadata: &Metadata,
    skip: &dyn Fn(&Path, &Metadata) -> bool,
    visit: &mut dyn FnMut(&Path, &Metadata) -> Result<()>,
) -> Result<()> {
    if metadata.is_dir() {
        for (child, metadata) in children(path)? {
            if !skip(&child, &metadata) {
                walk(&child, &metadata, skip, visit)?;
            }
        }
    }
    visit(path, metadata)
}

/// Whether anything but directories lies at or below the path.
pub fn holds_data(path: &Path) -> Result<bool> {
    if !look(path)?.is_some_and(|it| it.is_dir()) {
        return Ok(path.is_file());
    }
    for (child, metadata) in children(path)? {
        if !metadata.is_dir() || holds_data(&child)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A hidden neighbour of the path.
pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), suffix.as_ref()]);
    path.with_file_name(name)
}

/// Where a new version of the path is built. A draft never holds the only copy of anything.
pub fn draft(path: &Path) -> PathBuf {
    beside(path, DRAFT_SUFFIX)
}

pub fn is_draft(path: &Path) -> bool {
    path.to_string_lossy().ends_with(DRAFT_SUFFIX)
}

pub fn remove(path: &Path) -> Result<()> {
    match look(path)? {
        Some(metadata) if metadata.is_dir() => {
            empty(path, &|_| false).and_then(|()| fs::remove_dir(path).at(path))
        }
        Some(_) => fs::remove_file(path).at(path),
        None => Ok(()),
    }
}

/// Removes what lies in a directory, except the paths to keep and the directories that hold them.
pub fn empty(directory: &Path, keep: &dyn Fn(&Path) -> bool) -> Result<()> {
    if let Some(metadata) = look(directory)?.filter(|it| it.mode() & 0o700 != 0o700) {
        // Only the owner can open up a read-only directory, and for others the removal says why not.
        let _ = set_mode(directory, metadata.mode() | 0o700);
    }
    for (path, metadata) in children(directory)? {
        if keep(&path) {
            continue;
        }
        if !metadata.is_dir() {
            fs::remove_file(&path).at(&path)?;
            continue;
        }
        empty(&path, keep)?;
        match fs::remove_dir(&path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            outcome => outcome.at(&path)?,
        }
    }
    Ok(())
}

pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o7777)).at(path)
}

/// Gives the path as much of the access as this process can: root all of it, the owner the group
/// and the mode, and others nothing. The mode survives a change of owner.
pub fn set_access(path: &Path, metadata: &Metadata, access: Access) -> Result<()> {
    let is_root = own_uid() == 0;
    if !is_root && metadata.uid() != own_uid() {
        return Ok(());
    }
    let uid = access.uid.filter(|&uid| is_root && uid != metadata.uid());
    let gid = access.gid.filter(|&gid| gid != metadata.gid());
    let changes_hands = uid.is_some() || gid.is_some();
    if changes_hands {
        match lchown(path, uid, gid) {
            Err(error) if !is_root && error.kind() == ErrorKind::PermissionDenied => {
                lchown(path, None, Some(FS_GROUP)).at(path)?;
            }
            outcome => outcome.at(path)?,
        }
    }
    let old = metadata.mode() & 0o7777;
    let mode = match access.mode {
        Some(mode) if access.is_masked => masked(mode, metadata),
        other => other.unwrap_or(old),
    };
    if !metadata.is_symlink() && (mode != old || changes_hands && mode & 0o6000 != 0) {
        set_mode(path, mode)?;
    }
    Ok(())
}

fn masked(mode: u32, metadata: &Metadata) -> u32 {
    let kinds = [0o111, 0o222, 0o444].into_iter();
    let present: u32 = kinds.filter(|kind| metadata.mode() & kind != 0).sum();
    mode & (present | if metadata.is_dir() { 0o7000 } else { 0 })
}

pub fn access_of(metadata: &Metadata) -> Access {
    Access::new(metadata.uid(), metadata.gid(), metadata.mode() & 0o7777)
}

/// Gives a new path this access, and the times of the path that it replaces.
pub fn finish(path: &Path, access: Access, original: &Metadata) -> Result<()> {
    set_access(path, &fs::symlink_metadata(path).at(path)?, access)?;
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    let times = Timestamps {
        last_access: time(original.atime(), original.atime_nsec()),
        last_modification: time(original.mtime(), original.mtime_nsec()),
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).at(path)
}

/// Makes everything on the path's volume last through a crash of the host.
pub fn sync(directory: &Path) -> Result<()> {
    rustix::fs::syncfs(File::open(directory).at(directory)?).at(directory)
}

/// Copies files, and keeps the hard links between them.
#[derive(Default)]
pub struct Copier {
    /// It overrides the access of the originals.
    access: Access,
    /// The copy of each file that has several names.
    pub copies: HashMap<(u64, u64), PathBuf>,
}

impl Copier {
    pub fn with(access: Access) -> Self {
        let copies = HashMap::new();
        Self { access, copies }
    }

    /// Copies all at and below `from` that `to` lacks.
    pub fn tree(&mut self, from: &Path, metadata: &Metadata, to: &Path) -> Result<()> {
        let existing = look(to)?;
        match (metadata.is_dir(), &existing) {
            (false, None) => return self.file(from, metadata, to),
            (true, None) => fs::create_dir(to).at(to)?,
            (true, Some(existing)) if existing.is_dir() => {}
            _ => return Ok(()),
        }
        for (child, metadata) in children(from)? {
            self.tree(
                &child,
                &metadata,
                &to.join(child.file_name().unwrap_or_default()),
            )?;
        }
        match existing {
            None => finish(to, self.access.or(access_of(metadata)), metadata),
            Some(_) => Ok(()),
        }
    }

    /// A socket or a device means nothing without its process or its host, so it is left out.
    pub fn file(&mut self, from: &Path, metadata: &Metadata, to: &Path) -> Result<()> {
        let (kind, inode) = (metadata.file_type(), (metadata.dev(), metadata.ino()));
        if let Some(copy) = self.copies.get(&inode) {
            return fs::hard_link(copy, to).at(to);
        } else if kind.is_symlink() {
            symlink(fs::read_link(from).at(from)?, to).at(to)?;
        } else if kind.is_fifo() {
            rustix::fs::mkfifoat(CWD, to, Mode::RUSR).at(to)?;
        } else if kind.is_file() {
            let mut source = File::open(from).at(from)?;
            let mut copy = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(to)
                .at(to)?;
            io::copy(&mut source, &mut copy).at(to)?;
        } else {
            return Ok(());
        }
        if metadata.nlink() > 1 {
            self.copies.insert(inode, to.into());
        }
        finish(to, self.access.or(access_of(metadata)), metadata)
    }
}
