//! The files of a store, as the container that moves them sees them.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::handover::Store;
use pod_spec::names::{FS_GROUP, OUTSIDE_STATE, STATE};

use super::ledger::Entry;
use crate::files;
use crate::log::say;
use crate::volumes::squash::reach;
use crate::volumes::tree::{self, At};
use crate::volumes::{fence, lock, swap};

pub struct Disk {
    pub store: Store,
    /// The top of the claim.
    pub root: PathBuf,
}

impl Disk {
    /// Where the directory that units know as `path` lies on the claim, or would.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let below = |top: PathBuf, rest: &Path| PathBuf::from_iter(top.iter().chain(rest));
        let rest = path.strip_prefix(&self.store.path)?;
        let found = match (&self.store.sub_path, path.strip_prefix(STATE)) {
            (Some(sub_path), _) => below(self.root.join(sub_path), rest),
            (None, _) if !self.store.is_main() => below(self.root.clone(), rest),
            (None, Err(_)) => below(self.root.join(OUTSIDE_STATE), rest),
            (None, Ok(rest)) => {
                // The directory of a `DynamicUser=` lies in `private`, and has a link at its own path.
                let public = below(self.root.clone(), rest);
                let private = below(self.root.join("private"), rest);
                let is_real = tree::look(&public)?.is_some_and(|it| it.is_dir());
                let is_private = public.is_symlink() && fs::read_link(&public)?.is_relative()
                    || !is_real && private.exists();
                if is_private { private } else { public }
            }
        };
        // Release 6e101f9 gave a directory this name for the last steps of a move.
        let set_aside = tree::beside(&found, ".pod-roles-moved");
        if set_aside.exists() && !tree::holds_data(&found)? {
            tree::remove(&found)?;
            rename(&set_aside, &found)?;
        }
        Ok(found)
    }

    /// The kubelet gives a local volume to `fsGroup` only if no other pod has it mounted. So the
    /// first pod without root may find it closed, and the next one open.
    pub fn ensure_open(&self) -> Result<()> {
        let may_write = || rustix::fs::access(&self.root, rustix::fs::Access::WRITE_OK).is_ok();
        ensure!(
            tree::own_uid() == 0 || self.store.is_whole_claim() || may_write(),
            "the kubelet has not opened the claim {} to this pod",
            self.store.claim
        );
        Ok(())
    }

    fn stamp_file(&self) -> PathBuf {
        let name = self.store.name().replace('/', "%2F");
        self.root.join(format!(".pod-roles.stamp-{name}"))
    }

    pub fn has_stamp(&self, stamp: &str) -> Result<bool> {
        let file = self.stamp_file();
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            stamps => Ok(stamps.at(&file)?.lines().any(|it| it == stamp)),
        }
    }

    /// Gives the entry a new stamp. The file keeps the old one too, since the entry is saved later.
    pub fn stamp(&self, entry: &mut Entry) -> Result<()> {
        let new = format!("{:016x}", fastrand::u64(..));
        let old = entry.stamp.replace(new.clone()).unwrap_or_default();
        files::replace(
            &self.stamp_file(),
            format!("{old}\n{new}\n").as_bytes(),
            0o644,
        )?;
        tree::sync(&self.root)
    }

    /// Keeps all other pods off the claim while the result lives. It is empty if one of them, or a
    /// pod that was deleted by force and still runs, is there now.
    pub fn try_lock(&self) -> Result<Option<Vec<File>>> {
        if self.store.is_whole_claim() {
            return Ok(Some(Vec::new()));
        }
        let path = fence::lock_file(&self.root);
        let file = lock::open(&path).at(&path)?;
        let is_ours = lock::succeeded(file.try_lock()).at(&path)?;
        if is_ours {
            swap::recover(&self.root)?;
        }
        Ok(is_ours.then(|| vec![file]))
    }
}

/// Without root, all copies belong to the user who makes them. That is right only if the files
/// have one owner: this user, or one whose files `fsGroup` has opened to all.
pub fn ensure_one_owner(top: &Path) -> Result<()> {
    let mut owners = BTreeSet::new();
    let metadata = tree::status(top)?;
    tree::walk(top, &metadata, &|_, _| false, &mut |_, it| {
        if !it.is_dir() && it.uid() != 0 {
            let is_opened = it.gid() == FS_GROUP || it.uid() == metadata.uid();
            owners.insert((it.uid(), it.uid() == tree::own_uid() || is_opened));
        }
        Ok(())
    })?;
    ensure!(
        owners.len() <= 1 && owners.iter().all(|(_, is_ours)| *is_ours),
        "its files belong to other users than the uid {}",
        tree::own_uid()
    );
    Ok(())
}

/// Makes room for a directory. Files that lie there get another name.
pub fn clear(top: &Path) -> Result<()> {
    if tree::holds_data(top)? {
        let mut names = (1..).map(|number| tree::beside(top, &format!(".replaced-{number}")));
        let aside = names.find(|it| !it.exists()).unwrap_or_default();
        say(format_args!(
            "keeping the files that were at {} as {}",
            top.display(),
            aside.display()
        ));
        rename(top, &aside)?;
    }
    tree::remove(top)?;
    let parent = top.parent().unwrap_or(top);
    // Without root, the containers of other users make their directories in these too.
    let mode = if tree::own_uid() == 0 { 0o755 } else { 0o775 };
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(mode);
    reach(parent, || builder.create(parent)).at(parent)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    reach(from, || fs::rename(from, to)).at(from)
}

/// Removes a copy. It is whole or gone at any moment.
pub fn discard(top: &Path) -> Result<()> {
    let draft = tree::draft(top);
    tree::remove(&draft)?;
    if tree::look(top)?.is_some() {
        rename(top, &draft)?;
        tree::remove(&draft)?;
        tree::sync(top.parent().unwrap_or(top))?;
    }
    Ok(())
}
