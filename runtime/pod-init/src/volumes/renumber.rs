//! Moves the main volume from the numbers that NixOS gave its users to the stable ones.
//!
//! NixOS records its numbers in `/var/lib/nixos`. That record changes only after the files have, so
//! the next pod finishes what a killed one began. A volume never moves back: a pod that boots NixOS
//! finds a mark on it, and adopts the stable numbers.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::StableIds;
use pod_spec::names::STATE;
use pod_spec::native::Ownership;

use super::accounts::Table;
use super::storage::{Owners, Storage};
use super::tree::{self, At};
use crate::log::say;

const MARK: &str = ".pod-roles.stable-ids";
const RECORDS: &str = "nixos";

type Numbers = BTreeMap<String, u32>;

/// NixOS's script keeps a map, and userborn keeps the password files themselves.
struct Record {
    map: PathBuf,
    table: PathBuf,
}

impl Record {
    fn new(state: &Path, map: &str, table: &str) -> Self {
        let [map, table] = [map, table].map(|name| state.join(RECORDS).join(name));
        Self { map, table }
    }

    fn of_users(state: &Path) -> Self {
        Self::new(state, "uid-map", "passwd")
    }

    fn of_groups(state: &Path) -> Self {
        Self::new(state, "gid-map", "group")
    }

    fn uses_map(&self) -> bool {
        let time = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        time(&self.map) > time(&self.table)
    }

    fn read(&self) -> Result<Numbers> {
        match self.uses_map() {
            true => serde_json::from_slice(&fs::read(&self.map).at(&self.map)?).at(&self.map),
            false => Ok(Table::read(&self.table)?.numbers()),
        }
    }

    fn change(&self, changes: &Numbers) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        if self.uses_map() {
            let mut numbers = self.read()?;
            numbers.extend(changes.clone());
            return crate::files::replace(&self.map, &serde_json::to_vec(&numbers)?, 0o644)
                .map(drop);
        }
        let mut table = Table::read(&self.table)?;
        for (name, &number) in changes {
            table.set(name, number, None);
        }
        table.write(&self.table)
    }
}

/// The number that each user had when NixOS last booted on the main volume.
pub fn recorded_users() -> Result<Numbers> {
    Record::of_users(STATE.as_ref()).read()
}

pub fn is_marked() -> bool {
    Path::new(STATE).join(MARK).exists()
}

pub fn mark() -> Result<()> {
    mark_in(STATE.as_ref())
}

fn mark_in(state: &Path) -> Result<()> {
    let mark = state.join(MARK);
    if !mark.exists() {
        super::lock::open(&mark).at(&mark)?;
    }
    Ok(())
}

/// Only root can do this.
pub fn to_stable(ids: &StableIds) -> Result<()> {
    renumber(STATE.as_ref(), ids)
}

fn renumber(state: &Path, ids: &StableIds) -> Result<()> {
    let (users, groups) = (Record::of_users(state), Record::of_groups(state));
    let outdated = |record: &Record, wanted: &Numbers| {
        let changes = |(name, old): &(String, u32)| {
            *old != 0 && wanted.get(name).is_some_and(|new| new != old)
        };
        anyhow::Ok(Vec::from_iter(
            record.read()?.into_iter().filter(changes).map(|it| it.1),
        ))
    };
    let (uids, gids) = (
        outdated(&users, &ids.users)?,
        outdated(&groups, &ids.groups)?,
    );
    let is_due = !uids.is_empty() || !gids.is_empty();
    if is_due && Storage::at(state).owners == Owners::RootSquashed {
        tree::walk(
            state,
            &tree::status(state)?,
            &|_, _| false,
            &mut |path, it| {
                ensure!(
                    !uids.contains(&it.uid()) && !gids.contains(&it.gid()),
                    "{} must get a new owner, and the storage does not let root change one. Nothing was changed. Export the share with no_root_squash for one start",
                    path.display()
                );
                Ok(())
            },
        )?;
    }
    mark_in(state)?;
    loop {
        let (old_uids, old_gids) = (users.read()?, groups.read()?);
        let (uids, gids) = (
            next_changes(&old_uids, &ids.users),
            next_changes(&old_gids, &ids.groups),
        );
        if uids.is_empty() && gids.is_empty() {
            return Ok(());
        }
        say(format_args!(
            "giving the files in {} the stable numbers of their users and groups",
            state.display()
        ));
        let by_old = |changes: &Numbers, old: &Numbers| -> BTreeMap<u32, u32> {
            changes
                .iter()
                .map(|(name, &new)| (old[name], new))
                .collect()
        };
        let (new_uid, new_gid) = (by_old(&uids, &old_uids), by_old(&gids, &old_gids));
        tree::sync(state)?;
        tree::walk(
            state,
            &state.metadata().at(state)?,
            &|_, _| false,
            &mut |path, _| {
                // Another name of the same file may have changed it since the walk looked.
                let metadata = tree::status(path)?;
                let access = Ownership {
                    uid: new_uid.get(&metadata.uid()).copied(),
                    gid: new_gid.get(&metadata.gid()).copied(),
                    ..Ownership::default()
                };
                tree::set_access(path, &metadata, access)
            },
        )?;
        tree::sync(state)?;
        users.change(&uids)?;
        tree::sync(state)?;
        groups.change(&gids)?;
        tree::sync(state)?;
    }
}

/// The names that can get their new number now. One whose new number is still another's old one
/// must wait, or a second try could not tell their files apart.
fn next_changes(recorded: &Numbers, wanted: &Numbers) -> Numbers {
    let both = wanted
        .iter()
        .filter_map(|(name, &new)| Some((name, *recorded.get(name)?, new)));
    let (stay, change): (Vec<_>, Vec<_>) = both.partition(|(_, old, new)| old == new);
    let is_old = |list: &[(&String, u32, u32)], number| list.iter().any(|it| it.1 == number);
    change
        .iter()
        .filter(|&&(_, old, new)| old != 0 && !is_old(&stay, old) && !is_old(&change, new))
        .map(|&(name, _, new)| (name.clone(), new))
        .collect()
}

#[cfg(test)]
mod tests;
