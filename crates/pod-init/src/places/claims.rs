//! Opens the claim of an entry of `volumes`, so that it hides no data.
//!
//! This runs in an init container, which sees both the claim and what lies at the volume's path.
//! Data moves in four steps, and a killed pod's successor can tell which was the last: copy it to a
//! draft on the claim, set the original aside, rename the draft, and remove the original.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pod_spec::names::{FS_GROUP, STATE};
use pod_spec::native::Access;
use pod_spec::{Files, Volume};

use super::tree::{self, At, Copier};
use crate::log::say;

/// Tells that the claim holds the volume in a directory, beside files of ours.
const LAYOUT_MARK: &str = ".pod-roles.sub-path";

/// Afterwards the volume's top directory exists, unless the claim is new and there was nothing to
/// move. `is_foreign` tells by its owner whether a file would go to the wrong user in a copy.
pub fn open(files: &Files, volume: &Volume, is_foreign: &dyn Fn(u32) -> bool) -> Result<()> {
    let (top, mark) = (volume.top(), volume.claim().join(LAYOUT_MARK));
    let (name, path) = (&volume.name, volume.path.display());
    let open = || {
        if volume.on_main_claim {
            return make_parents(&top);
        }
        match &volume.sub_path {
            Some(_) if volume.awaits_main => {
                return super::wait_for_file(
                    &format!("the main pod to open the volume {name}"),
                    &top,
                );
            }
            Some(_) if mark.exists() => {}
            Some(sub_path) => drop(crate::files::replace(&mark, sub_path.as_bytes(), 0o644)?),
            None => {
                if let Ok(sub_path) = fs::read_to_string(&mark) {
                    bail!(
                        "its data lies in a directory of the claim. Set `subPath = {sub_path:?};`"
                    );
                }
            }
        }
        if let Some(parent) = top.parent().filter(|_| volume.sub_path.is_some()) {
            fs::create_dir_all(parent).at(parent)?;
        }
        covered(files, volume).map_or(Ok(()), |(old, can_move)| {
            move_in(volume, &old, can_move, is_foreign)
        })
    };
    open().with_context(|| format!("cannot open the volume {name} at {path}"))
}

/// Makes the directories that lead to `top` on the main claim. Without root, each user makes its own
/// directories there, so they are open to the group that all containers have.
fn make_parents(top: &Path) -> Result<()> {
    let access = match tree::own_uid() {
        0 => Access::new(0, 0, 0o755),
        uid => Access::new(uid, FS_GROUP, 0o2775),
    };
    let parents = top.ancestors().skip(1);
    let parents: Vec<_> = parents.take_while(|it| *it != Path::new(STATE)).collect();
    for parent in parents.into_iter().rev() {
        super::maker::make_directory(parent, access)?;
        // An earlier try may have been killed before it opened the directory.
        let found = parent.symlink_metadata().at(parent)?;
        if found.uid() != 0 && found.uid() == tree::own_uid() && found.mode() & 0o020 == 0 {
            tree::set_access(parent, &found, access)?;
        }
    }
    Ok(())
}

/// The lasting directory that the volume covers, and whether only this pod uses it.
fn covered(files: &Files, volume: &Volume) -> Option<(PathBuf, bool)> {
    let (parent, name) = (volume.path.parent()?, volume.path.file_name()?);
    match files.volume_at(parent) {
        Some(outer) => Some((files.on_claim(parent).join(name), !outer.shared)),
        None => (files.state && parent.starts_with(STATE)).then(|| (volume.path.clone(), true)),
    }
}

fn move_in(
    volume: &Volume,
    old: &Path,
    can_move: bool,
    is_foreign: &dyn Fn(u32) -> bool,
) -> Result<()> {
    let top = volume.top();
    let (draft, aside) = (
        tree::beside(&top, ".pod-roles-incoming"),
        tree::beside(old, ".pod-roles-moved"),
    );
    let (path, parent) = (volume.path.display(), old.parent().unwrap_or(old));
    if tree::look(&aside)?.is_none() {
        if !tree::holds_data(old)? {
            return tree::remove(&draft);
        }
        let is_free = tree::look(&top)?.is_none() || !volume.shared && !tree::holds_data(&top)?;
        ensure!(
            volume.sub_path.is_some() && is_free && can_move,
            "it would hide the data that is at {path} already. Nothing was changed. Mount the volume at another path, move or delete that data, and then mount it here"
        );
        let metadata = old.symlink_metadata().at(old)?;
        tree::walk(old, &metadata, &|_, _| false, &mut |file, metadata| {
            ensure!(
                !is_foreign(metadata.uid()),
                "the data at {path} has several owners, as {} shows, and only root can move it. Nothing was changed. Run once at the level \"baseline\"",
                file.display()
            );
            Ok(())
        })?;
        say(format_args!(
            "moving the data at {path} to the volume {}",
            volume.name
        ));
        tree::remove(&draft)?;
        if let Err(error) = Copier::default().tree(old, &metadata, &draft) {
            // A claim that is too small should not stay full.
            tree::remove(&draft)?;
            return Err(error);
        }
        tree::sync(&draft)?;
        fs::rename(old, &aside).at(old)?;
        tree::sync(parent)?;
    }
    if tree::look(&draft)?.is_some() {
        ensure!(
            !tree::holds_data(&top)?,
            "{} holds data beside the move that began",
            top.display()
        );
        tree::remove(&top)?;
        fs::rename(&draft, &top).at(&top)?;
        tree::sync(&top)?;
    }
    ensure!(
        tree::holds_data(&top)?,
        "a move to another claim was cut off, and its data lies in {}",
        aside.display()
    );
    tree::remove(&aside)
}
