//! Walks, copies and removes trees of files. Nothing here follows a link, and all of it works
//! where root is squashed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{
    DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink,
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::names::FS_GROUP;
use pod_spec::native::Ownership;
use rustix::fs::{AtFlags, CWD, Mode, RenameFlags, Timespec, Timestamps};

use super::squash::{act_as_owner, create, reach};
use super::storage::{Owners, Storage, is_refusal};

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
    match reach(path, || fs::symlink_metadata(path)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome.map(Some).at(path),
    }
}

/// The path must exist.
pub fn status(path: &Path) -> Result<Metadata> {
    reach(path, || fs::symlink_metadata(path)).at(path)
}

/// The path without links.
pub fn real(path: &Path) -> Result<PathBuf> {
    reach(path, || path.canonicalize()).at(path)
}

pub fn children(directory: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let mut found = Vec::new();
    for entry in reach(directory, || fs::read_dir(directory)).at(directory)? {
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
        return Ok(reach(path, || path.metadata()).is_ok_and(|it| it.is_file()));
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
            empty(path, &|_| false).and_then(|()| remove_directory(path).at(path))
        }
        Some(_) => reach(path, || fs::remove_file(path)).at(path),
        None => Ok(()),
    }
}

/// The directory must be empty.
pub fn remove_directory(path: &Path) -> io::Result<()> {
    reach(path, || fs::remove_dir(path))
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
            reach(&path, || fs::remove_file(&path)).at(&path)?;
            continue;
        }
        empty(&path, keep)?;
        match remove_directory(&path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            outcome => outcome.at(&path)?,
        }
    }
    Ok(())
}

pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    change_mode(path, mode).at(path)
}

fn change_mode(path: &Path, mode: u32) -> io::Result<()> {
    reach(path, || {
        fs::set_permissions(path, Permissions::from_mode(mode & 0o7777))
    })
}

/// Gives the path as much of the access as this process and the storage permit: root all of it, the
/// owner the group and the mode, and others nothing. The mode survives a change of owner.
///
/// On a share with one owner, everybody sets the mode and nothing else. Where root is squashed, only
/// [`create`] can choose an owner, so here the wanted group gets the owner's rights.
pub fn set_access(path: &Path, metadata: &Metadata, access: Ownership) -> Result<()> {
    let is_root = own_uid() == 0;
    let is_ours = is_root || metadata.uid() == own_uid();
    let uid = access.uid.filter(|&uid| is_root && uid != metadata.uid());
    let gid = access.gid.filter(|&gid| is_ours && gid != metadata.gid());
    let changes_hands = uid.is_some() || gid.is_some();
    let old = metadata.mode() & 0o7777;
    let mut mode = match access.mode {
        Some(mode) if access.is_masked => masked(mode, metadata),
        other => other.unwrap_or(old),
    };
    // With one owner for all, the sticky bit would keep every user from removing its own files.
    let is_sticky = mode & 0o1000 != 0 && metadata.uid() != own_uid();
    if is_sticky && (!is_root || Storage::at(path).owners == Owners::One) {
        mode &= !0o1000;
    }
    if changes_hands {
        match lchown(path, uid, gid) {
            Err(error) if !is_root && is_refusal(&error) => {
                match lchown(path, None, Some(FS_GROUP)) {
                    Err(error) if is_refusal(&error) => {}
                    outcome => outcome.at(path)?,
                }
            }
            Err(error) if is_refusal(&error) => match Storage::at(path).owners {
                Owners::Kept => return Err(error).at(path),
                Owners::One => {}
                Owners::RootSquashed => mode = lend(path, metadata, access, mode)?,
            },
            outcome => outcome.at(path)?,
        }
    }
    if metadata.is_symlink() || mode == old && !(changes_hands && mode & 0o6000 != 0) {
        return Ok(());
    }
    match change_mode(path, mode) {
        // It was worth a try, since a share with one owner treats us as that owner.
        Err(_) if !is_ours => Ok(()),
        Err(error) if is_refusal(&error) && Storage::at(path).owners != Owners::Kept => Ok(()),
        outcome => outcome.at(path),
    }
}

/// What is left of a change of owner where root is squashed. Returns the mode that the path needs.
fn lend(path: &Path, metadata: &Metadata, access: Ownership, mode: u32) -> Result<u32> {
    let has_group = access.gid.is_some_and(|gid| {
        let change = || lchown(path, None, Some(gid));
        gid != 0 && (gid == metadata.gid() || act_as_owner(path, metadata, gid, change).is_ok())
    });
    let is_other = |&uid: &u32| uid != 0 && uid != metadata.uid() && !metadata.is_symlink();
    let Some(uid) = access.uid.filter(is_other) else {
        return Ok(mode);
    };
    let needed = (mode & 0o700) >> 6;
    if has_group && metadata.uid() != 0 {
        return Ok(mode & !0o4000 | needed << 3);
    }
    let granted = metadata.mode() >> if has_group { 3 } else { 0 };
    ensure!(
        granted & needed == needed,
        "{} belongs to the uid {}, and the storage does not let root change that. Give it to the uid {uid} on the server, or export the share with no_root_squash",
        path.display(),
        metadata.uid()
    );
    Ok(metadata.mode() & 0o7777)
}

fn masked(mode: u32, metadata: &Metadata) -> u32 {
    let kinds = [0o111, 0o222, 0o444].into_iter();
    let present: u32 = kinds.filter(|kind| metadata.mode() & kind != 0).sum();
    mode & (present | if metadata.is_dir() { 0o7000 } else { 0 })
}

pub fn access_of(metadata: &Metadata) -> Ownership {
    Ownership::new(metadata.uid(), metadata.gid(), metadata.mode() & 0o7777)
}

/// Gives a new path this access, and the times of the path that it replaces.
pub fn finish(path: &Path, access: Ownership, original: &Metadata) -> Result<()> {
    set_access(path, &status(path)?, access)?;
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    let times = Timestamps {
        last_access: time(original.atime(), original.atime_nsec()),
        last_modification: time(original.mtime(), original.mtime_nsec()),
    };
    let flags = AtFlags::SYMLINK_NOFOLLOW;
    reach(path, || {
        Ok(rustix::fs::utimensat(CWD, path, &times, flags)?)
    })
    .at(path)
}

/// Makes everything on the path's volume last through a crash of the host.
pub fn sync(directory: &Path) -> Result<()> {
    rustix::fs::syncfs(reach(directory, || File::open(directory)).at(directory)?).at(directory)
}

/// Creates a file that only its owner can open, for [`set_access`] to finish.
pub fn make_file(path: &Path, access: Ownership) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600);
    create(path, access, || options.open(path))
}

pub fn make_pipe(path: &Path, access: Ownership) -> Result<()> {
    create(path, access, || {
        Ok(rustix::fs::mkfifoat(CWD, path, Mode::RUSR)?)
    })
    .at(path)
}

/// Gives a finished draft its name, unless another replica was quicker. The draft is gone afterwards.
pub fn publish(draft: &Path, path: &Path, access: Ownership) -> Result<()> {
    let rename = || {
        let flags = RenameFlags::NOREPLACE;
        match rustix::fs::renameat_with(CWD, draft, CWD, path, flags).map_err(io::Error::from) {
            // The storage knows no flags. A link replaces nothing either, but a directory can have
            // none, and its rename replaces at most an empty one that was made this very moment.
            Err(error) if is_refusal(&error) => match fs::hard_link(draft, path) {
                Err(error) if is_refusal(&error) && path.symlink_metadata().is_err() => {
                    fs::rename(draft, path)
                }
                outcome => outcome,
            },
            outcome => outcome,
        }
    };
    let outcome = create(path, access, rename).at(path);
    remove(draft)?;
    look(path)?.map_or(outcome, |_| Ok(()))
}

/// Creates the missing directories above the path.
pub fn make_parents(path: &Path) -> Result<()> {
    let (parent, mut builder) = (path.parent().unwrap_or(path), DirBuilder::new());
    builder.mode(0o755).recursive(true);
    reach(parent, || builder.create(parent)).at(parent)
}

/// Copies files, and keeps the hard links between them.
#[derive(Default)]
pub struct Copier {
    /// It overrides the access of the originals.
    access: Ownership,
    /// The copy of each file that has several names.
    pub copies: HashMap<(u64, u64), PathBuf>,
}

impl Copier {
    pub fn with(access: Ownership) -> Self {
        let copies = HashMap::new();
        Self { access, copies }
    }

    /// Copies all at and below `from` that `to` lacks.
    pub fn tree(&mut self, from: &Path, metadata: &Metadata, to: &Path) -> Result<()> {
        let (existing, access) = (look(to)?, self.access.or(access_of(metadata)));
        match (metadata.is_dir(), &existing) {
            (false, None) => return self.file(from, metadata, to),
            (true, None) => create(to, access, || fs::create_dir(to)).at(to)?,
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
            None => finish(to, access, metadata),
            Some(_) => Ok(()),
        }
    }

    /// A socket or a device means nothing without its process or its host, so it is left out.
    pub fn file(&mut self, from: &Path, metadata: &Metadata, to: &Path) -> Result<()> {
        let (kind, inode) = (metadata.file_type(), (metadata.dev(), metadata.ino()));
        let access = self.access.or(access_of(metadata));
        if let Some(copy) = self.copies.get(&inode) {
            return create(to, access, || fs::hard_link(copy, to)).at(to);
        } else if kind.is_symlink() {
            let target = reach(from, || fs::read_link(from)).at(from)?;
            create(to, access, || symlink(&target, to)).at(to)?;
        } else if kind.is_fifo() {
            make_pipe(to, access)?;
        } else if kind.is_file() {
            let mut source = reach(from, || File::open(from)).at(from)?;
            let mut copy = make_file(to, access).at(to)?;
            io::copy(&mut source, &mut copy).at(to)?;
        } else {
            return Ok(());
        }
        if metadata.nlink() > 1 {
            self.copies.insert(inode, to.into());
        }
        finish(to, access, metadata)
    }
}

#[cfg(test)]
mod tests;
