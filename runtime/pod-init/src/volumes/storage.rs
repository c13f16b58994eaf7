//! Finds out what the storage under a path permits, by trying it on a scratch directory.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use pod_spec::Volume;
use pod_spec::names::FS_GROUP;
use rustix::fs::{AtFlags, Mode, RenameFlags};

use super::squash::{self, reach};
use super::tree;

/// Who owns the files that a pod creates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owners {
    /// Their creator does, and root can change that.
    Kept,
    /// Their creator does, but the server treats root as an ordinary user. Only root notices this.
    RootSquashed,
    /// One user owns every file, and the server treats every client as that user.
    One,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Storage {
    pub owners: Owners,
    /// Whether one call can swap two directories.
    pub can_exchange: bool,
}

thread_local! {
    /// By the number of the device.
    static KNOWN: RefCell<HashMap<u64, Storage>> = RefCell::default();
}

impl Storage {
    /// The storage that holds the path, or that would hold it. It is tried once for each mount.
    pub fn at(path: &Path) -> Self {
        let existing = path.ancestors().filter_map(|step| {
            let look = || match step == path {
                true => step.symlink_metadata(),
                false => step.metadata(),
            };
            Some((step, reach(step, look).ok()?))
        });
        let mut existing: Vec<_> = existing.collect();
        let device = existing.first().map_or(0, |(_, it)| it.dev());
        if let Some(known) = KNOWN.with_borrow(|it| it.get(&device).copied()) {
            return known;
        }
        let mut owners = Owners::Kept;
        // The path itself comes last, so that its time stays as it is.
        existing.sort_by_key(|&(step, _)| step == path);
        for (directory, metadata) in existing {
            if metadata.dev() != device || !metadata.is_dir() {
                continue;
            }
            match Self::probe(directory) {
                Ok(found) => {
                    KNOWN.with_borrow_mut(|it| it.insert(device, found));
                    return found;
                }
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    if tree::own_uid() == 0 {
                        owners = Owners::RootSquashed;
                    }
                }
                Err(_) => {}
            }
        }
        Self {
            owners,
            can_exchange: false,
        }
    }

    /// It fails if this process can create nothing in the directory.
    pub fn probe(directory: &Path) -> io::Result<Self> {
        // Other replicas probe too. And a directory that a killed pod leaves does not count as data.
        let path = directory.join(format!(".pod-roles-probe-{:x}", fastrand::u64(..)));
        reach(directory, || fs::create_dir(&path))?;
        let found = reach(&path, || File::open(&path)).and_then(|it| Self::try_in(&it));
        if found.as_ref().is_ok_and(|it| it.owners == Owners::One) {
            // The client would let nobody remove a file from a sticky directory, since none is theirs.
            let mode = reach(directory, || directory.metadata())?.mode();
            if mode & 0o1000 != 0 {
                let _ = fs::set_permissions(directory, Permissions::from_mode(mode & 0o6777));
            }
        }
        let _ = reach(directory, || fs::remove_dir(&path));
        found
    }

    fn try_in(scratch: &File) -> io::Result<Self> {
        let owner = scratch.metadata()?.uid();
        let make = |name| rustix::fs::mkdirat(scratch, name, Mode::RWXU);
        let owner_of = |name| rustix::fs::statat(scratch, name, AtFlags::empty());
        // Any number will do that is neither root's nor that of nobody.
        let other = FS_GROUP;
        let is_root = tree::own_uid() == 0;
        let can_give = is_root
            && fchown(scratch, Some(other), None).is_ok()
            && scratch.metadata()?.uid() == other;
        let try_all = || {
            let _ = scratch.set_permissions(Permissions::from_mode(0o777));
            let _ = make("a");
            let made = match is_root && !can_give {
                true => squash::act_as(other, other, &[], || make("b")),
                false => make("b"),
            };
            let is_others = made.is_ok() && owner_of("b").is_ok_and(|it| it.st_uid == other);
            let owners = match () {
                () if can_give || !is_root && owner == tree::own_uid() => Owners::Kept,
                () if is_root && is_others => Owners::RootSquashed,
                () => Owners::One,
            };
            let swap = rustix::fs::renameat_with(scratch, "a", scratch, "b", RenameFlags::EXCHANGE);
            Self {
                owners,
                can_exchange: swap.is_ok(),
            }
        };
        let found = match is_root && !can_give {
            true => squash::act_as(owner, owner, &[], try_all),
            false => try_all(),
        };
        for name in ["a", "b"] {
            let _ = rustix::fs::unlinkat(scratch, name, AtFlags::REMOVEDIR);
        }
        Ok(found)
    }

    /// From now on this thread takes the storage at the path to lack `RENAME_EXCHANGE`.
    #[cfg(test)]
    pub fn forbid_exchange(path: &Path) {
        Self::at(path);
        KNOWN.with_borrow_mut(|known| known.values_mut().for_each(|it| it.can_exchange = false));
    }
}

/// Refuses a new claim in which this process could not create the volume's directory.
pub fn ensure_open(volume: &Volume) -> Result<()> {
    if volume.awaits_main || tree::look(&volume.top())?.is_some() {
        return Ok(());
    }
    Storage::probe(&volume.claim()).map(drop).with_context(|| {
        let (uid, name) = (tree::own_uid(), &volume.name);
        format!("the uid {uid} cannot write to the claim of the volume {name}. Nothing was changed. If its storage squashes root or ignores fsGroup, give its top directory the mode 0777")
    })
}

/// Whether the storage will not do this at all, in one of the ways in which servers say so.
pub fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    [PermissionDenied, InvalidInput, Unsupported].contains(&error.kind())
}
