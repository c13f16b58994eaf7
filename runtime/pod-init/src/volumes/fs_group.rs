//! Undoes what the kubelet does to a volume for `fsGroup`.
//!
//! It gives every file to that group, lets the group read and write, and sets the setgid bit of
//! each directory. Postgres and OpenSSH refuse such files. What the group could do before is lost,
//! so a file gets the group of the directory that holds it, and that group gets what all others
//! have. If the group has further members, it also gets what it has in that directory.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use pod_spec::names::FS_GROUP;
use pod_spec::native::Ownership;

use super::accounts::Accounts;
use super::storage::{Owners, Storage};
use super::tree::{self, At};
use crate::log::say;

/// The group that a directory passes on to its owner's files, and the rights of that group.
#[derive(Clone, Copy)]
pub struct InheritedOwnership {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
}

pub fn is_widened(metadata: &Metadata) -> bool {
    let added = if metadata.is_dir() { 0o2070 } else { 0o060 };
    metadata.gid() == FS_GROUP && metadata.mode() & added == added
}

/// Whether a volume still has the permissions that the kubelet set for `fsGroup`.
pub fn is_with_fs_group(root: &Path) -> Result<bool> {
    let metadata = root.metadata().at(root)?;
    let is_closed = metadata.mode() & 0o7777 == CLOSED;
    Ok(metadata.gid() == FS_GROUP && !is_closed)
}

/// The kubelet always adds the setgid bit, and [`FsGroupUndo`] takes the group's right to write away.
const CLOSED: u32 = 0o775;

/// Closes the top of a claim that is open to all, as root. The group keeps it open for a later pod
/// without root, since such storage often ignores `fsGroup`.
pub fn close(root: &Path) -> Result<()> {
    let metadata = root.metadata().at(root)?;
    if metadata.mode() & 0o002 == 0 || Storage::at(root).owners != Owners::Kept {
        return Ok(());
    }
    tree::set_access(root, &metadata, Ownership::new(0, FS_GROUP, CLOSED))
}

/// Resets the group and the mode of the files of this process's user, or as root of all users.
pub struct FsGroupUndo<'a> {
    pub accounts: Accounts,
    /// What is declared for a directory.
    pub declared: &'a dyn Fn(&Path) -> Option<InheritedOwnership>,
    pub skip: &'a dyn Fn(&Path, &Metadata) -> bool,
}

impl FsGroupUndo<'_> {
    /// Resets the permissions of a volume that a pod at "restricted" has used. Only root can do this.
    pub fn volume(&self, root: &Path) -> Result<()> {
        // On other storage the kubelet has no more rights than we have, so the group is not its work.
        if !is_with_fs_group(root)? || Storage::at(root).owners != Owners::Kept {
            return Ok(());
        }
        let metadata = root.metadata().at(root)?;
        say(format_args!("taking {} back from fsGroup", root.display()));
        // The new mode makes the kubelet apply `fsGroup` again. The old group shows that we are not done.
        tree::set_mode(root, metadata.mode() & !0o2020)?;
        for (child, metadata) in tree::children(root)? {
            self.tree(&child, &metadata, None)?;
        }
        tree::sync(root)?;
        std::os::unix::fs::chown(root, None, Some(0)).at(root)
    }

    pub fn tree(
        &self,
        path: &Path,
        metadata: &Metadata,
        above: Option<InheritedOwnership>,
    ) -> Result<()> {
        if tree::is_draft(path) {
            return tree::remove(path);
        }
        let uid = metadata.uid();
        let inherited = (self.declared)(path).or(above).filter(|it| it.uid == uid);
        let own = InheritedOwnership {
            uid,
            gid: self.accounts.primary_group(uid).unwrap_or(uid),
            mode: 0o750,
        };
        let heritage = inherited.unwrap_or(own);
        let mut access = Ownership::default();
        if metadata.gid() == FS_GROUP {
            access.gid = Some(heritage.gid);
        }
        if is_widened(metadata) {
            let is_shared = heritage.gid == FS_GROUP || self.accounts.is_shared(heritage.gid, uid);
            access.mode = Some(narrowed(
                metadata,
                if is_shared { heritage.mode } else { 0 },
            ));
        }
        if metadata.is_dir() {
            let passed_on = match metadata.gid() {
                FS_GROUP => heritage,
                gid => InheritedOwnership {
                    uid,
                    gid,
                    mode: metadata.mode(),
                },
            };
            for (child, metadata) in tree::children(path)? {
                if !(self.skip)(&child, &metadata) {
                    self.tree(&child, &metadata, Some(passed_on))?;
                }
            }
        }
        // The group changes last, because it is what makes the next try look at this file.
        tree::set_access(
            path,
            metadata,
            Ownership {
                gid: None,
                ..access
            },
        )?;
        if access.gid.is_some() {
            let metadata = path.symlink_metadata().at(path)?;
            tree::set_access(
                path,
                &metadata,
                Ownership {
                    mode: None,
                    ..access
                },
            )?;
        }
        Ok(())
    }
}

fn narrowed(metadata: &Metadata, mode_above: u32) -> u32 {
    let mode = metadata.mode() & 0o7777;
    let allowed = (mode & 0o007) << 3 | mode_above & 0o070;
    let setgid = if metadata.is_dir() {
        0o2000 & !mode_above
    } else {
        0
    };
    mode & !(0o070 & !allowed) & !setgid
}

#[cfg(test)]
mod tests;
