//! Swaps a directory with its draft on storage that has no `RENAME_EXCHANGE`.
//!
//! That takes two renames, and between them the directory is missing. So a note beside the volume's
//! lock names it, and whoever gets the lock next puts it back before anything looks for it.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::squash::reach;
use super::tree::{self, At};

/// The uid of the user who swaps follows it.
const NOTE: &str = ".pod-roles.swap-";

fn aside(top: &Path) -> PathBuf {
    tree::beside(top, ".pod-roles-aside")
}

fn own_note(volume: &Path) -> PathBuf {
    volume.join(format!("{NOTE}{}", tree::own_uid()))
}

/// `volume` holds the lock, and `on_volume` is `top` as that mount shows it. Afterwards the draft
/// is the old directory.
pub fn in_steps(volume: &Path, on_volume: &Path, top: &Path) -> Result<()> {
    let (note, aside) = (own_note(volume), aside(top));
    symlink(on_volume.strip_prefix(volume)?, &note).at(&note)?;
    tree::sync(top)?;
    fs::rename(top, &aside).at(top)?;
    fs::rename(tree::draft(top), top).at(top)?;
    tree::sync(top)?;
    finish(&note)
}

/// Ends the swaps that were cut off on a volume on which nothing else is at work.
pub fn recover(volume: &Path) -> Result<()> {
    for (note, _) in tree::children(volume)? {
        let name = note.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(NOTE) {
            match finish(&note) {
                // It is in another user's private directory, and that user's container sees to it.
                Err(_) if tree::own_uid() != 0 && note != own_note(volume) => {}
                outcome => outcome?,
            }
        }
    }
    Ok(())
}

/// Ends the swap of this user's last container, while those of other users may be at their own.
pub fn recover_own(volume: &Path) -> Result<()> {
    let note = own_note(volume);
    tree::look(&note)?.map_or(Ok(()), |_| finish(&note))
}

fn finish(note: &Path) -> Result<()> {
    let top = note.with_file_name(fs::read_link(note).at(note)?);
    let (aside, draft) = (aside(&top), tree::draft(&top));
    if let Some(original) = tree::look(&aside)? {
        let is_swapped = tree::look(&top)?.is_some();
        if is_swapped {
            // An older release knows no note, and may have made the directory anew.
            tree::walk(&aside, &original, &|_, _| false, &mut |file, it| {
                let twin = tree::look(&top.join(file.strip_prefix(&aside)?))?;
                ensure!(
                    !it.is_file() || twin.is_some_and(|twin| twin.ino() == it.ino()),
                    "{} holds the data that was in {} before that was made anew. Keep one of the two under the second name, and remove the other",
                    aside.display(),
                    top.display()
                );
                Ok(())
            })?;
            tree::remove(&draft)?;
        }
        let to = if is_swapped { &draft } else { &top };
        reach(&aside, || fs::rename(&aside, to)).at(to)?;
        tree::sync(&top)?;
    }
    tree::remove(note)
}
