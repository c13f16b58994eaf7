//! Opens the claim of an entry of `volumes`, in an init container.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use pod_spec::Volume;
use pod_spec::names::{FS_GROUP, STATE};
use pod_spec::native::Ownership;

use super::tree::{self, At};

/// Tells that the claim holds the volume in a directory, beside files of ours.
const LAYOUT_MARK: &str = ".pod-roles.sub-path";

/// Afterwards the volume's top directory exists, or can be made.
pub fn open(volume: &Volume) -> Result<()> {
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
        Ok(())
    };
    open().with_context(|| format!("cannot open the volume {name} at {path}"))
}

/// Makes the directories that lead to `top` on the main claim. Without root, each user makes its own
/// directories there, so they are open to the group that all containers have.
fn make_parents(top: &Path) -> Result<()> {
    let access = match tree::own_uid() {
        0 => Ownership::new(0, 0, 0o755),
        uid => Ownership::new(uid, FS_GROUP, 0o2775),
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
