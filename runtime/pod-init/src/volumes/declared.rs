//! The owners and modes that the services of a pod with systemd declare for their directories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pod_spec::SystemdPod;
use systemd_unit::DirectoryKind::{Cache, Logs, State};
use systemd_unit::syntax::words;

use super::accounts::Accounts;
use super::fs_group::InheritedOwnership;
use crate::systemd::{self, UnitStatus};

/// Each directory is under the path that it has on its claim.
pub fn directories(
    pod: &SystemdPod,
    accounts: &Accounts,
) -> Result<BTreeMap<PathBuf, InheritedOwnership>> {
    let kinds = [State, Cache, Logs];
    let settings = kinds.map(|kind| format!("{kind:?}Directory,{kind:?}DirectoryMode"));
    let properties = format!("User,Group,{}", settings.join(","));
    let shown = systemd::show_properties(pod, &properties, ["*.service".into()])?;
    let mut found = BTreeMap::new();
    for unit in UnitStatus::parse_all(&shown) {
        let user = Some(unit.get("User")).filter(|it| !it.is_empty());
        // A user that does not exist has no files.
        let Ok(uid) = accounts.uid(user.unwrap_or("root")) else {
            continue;
        };
        let group = accounts.gid(unit.get("Group")).ok();
        let gid = group.or(accounts.primary_group(uid)).unwrap_or(uid);
        for kind in kinds {
            for name in words(unit.get(&format!("{kind:?}Directory"))) {
                let mode = u32::from_str_radix(unit.get(&format!("{kind:?}DirectoryMode")), 8)?;
                let path = pod.files.on_claim(&Path::new(kind.root()).join(name));
                // Where services disagree, nobody gains a right that one of them withholds.
                found
                    .entry(path)
                    .or_insert(InheritedOwnership { uid, gid, mode })
                    .mode &= mode;
            }
        }
    }
    Ok(found)
}
