//! The volumes and secret files of a pod that boots NixOS.
//!
//! Some of the work must be done before NixOS makes its users, and some after. The boot does the
//! first part, and leaves units in `/run` for the rest.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use pod_spec::names::STATE;
use pod_spec::native::{Ownership, SecretCopy};
use pod_spec::{Document, SecretFile, SystemdPod};

pub use super::keeper::turn;
pub use super::lock::directories as locked_directories;

use super::accounts::{Accounts, Table};
use super::fs_group::{FsGroupUndo, is_with_fs_group};
use super::keeper::Keeper;
use super::squash::reach;
use super::storage::{self, Owners, Storage};
use super::tree::{self, At};
use super::{claims, declared, lock, maker, renumber, swap};
use crate::own_units::OwnUnit;

/// Until a unit or a rule claims the top of a new volume, every user can write there.
const UNCLAIMED: u32 = 0o1777;

/// The init container of a pod that has volumes.
pub fn prepare(pod: &SystemdPod) -> Result<()> {
    let _locks = lock::join(&pod.files)?;
    pod.files
        .volumes
        .iter()
        .try_for_each(storage::ensure_open)?;
    if pod.files.state && has_further_claims(pod) {
        renumber::to_stable(&pod.ids)?;
    }
    for volume in &pod.files.volumes {
        claims::open(volume)?;
        maker::make_directory(&volume.top(), Ownership::new(0, 0, UNCLAIMED))?;
    }
    Ok(())
}

/// Only the main claim records the numbers of its users, so all others need the stable ones.
fn has_further_claims(pod: &SystemdPod) -> bool {
    pod.files.volumes.iter().any(|it| !it.on_main_claim)
}

pub fn before_activation(document: &Document, pod: &SystemdPod) -> Result<()> {
    let files = &pod.files;
    lock::directories(files).try_for_each(|it| swap::recover(&it))?;
    let was_native = files.state && renumber::is_marked();
    // A user must have the same number at both ends of a bridge.
    let has_bridges = document.links.has_bridges();
    if was_native || has_bridges && files.state {
        renumber::to_stable(&pod.ids)?;
    }
    if was_native || has_bridges || has_further_claims(pod) {
        adopt_stable_ids(pod)?;
    }
    // The activation script needs the identity of sops-nix or agenix, and the hashes of passwords.
    let of_root = files.secrets.iter().filter(|it| it.owner == "root");
    keeper_of(
        document,
        pod,
        of_root.map(|it| copy(pod, it, 0, 0)).collect(),
    )
    .refresh(&mut BTreeSet::new())?;

    let is_widened = files.state && is_with_fs_group(Path::new(STATE))?;
    if is_widened || !files.volumes.is_empty() || !files.secrets.is_empty() {
        let installers = pod.secret_installers.join(" ");
        let earlier =
            format!("local-fs.target systemd-tmpfiles-setup.service userborn.service {installers}");
        let unit = format!(
            "Description=Volumes and secret files of the pod\nDefaultDependencies=no\nAfter={earlier}\nBefore=sysinit.target"
        );
        let service = "Type=oneshot\nRemainAfterExit=yes";
        let own = OwnUnit {
            name: "files",
            unit: &unit,
            service,
            command: "files settle",
        };
        own.add(document, "sysinit.target.requires")?;
    }
    if !files.secrets.is_empty() {
        let unit = "Description=New values of the pod's secret files\nStartLimitIntervalSec=0";
        let service = "Restart=always\nRestartSec=1\nSuccessExitStatus=143";
        let own = OwnUnit {
            name: "secret-files",
            unit,
            service,
            command: "files keep",
        };
        own.add(document, "multi-user.target.wants")?;
    }
    Ok(())
}

/// NixOS keeps the number of a user or group that it finds in the password files.
fn adopt_stable_ids(pod: &SystemdPod) -> Result<()> {
    fs::create_dir_all(&pod.password_files).at(&pod.password_files)?;
    let path = pod.password_files.join("group");
    let mut groups = Table::read(&path)?;
    for (name, &gid) in &pod.ids.groups {
        groups.set(name, gid, Some(""));
    }
    groups.write(&path)?;

    let path = pod.password_files.join("passwd");
    let mut users = Table::read(&path)?;
    for (name, &uid) in &pod.ids.users {
        // NixOS fills in the rest for the users that it declares. The others have `DynamicUser=`.
        let gid = pod.ids.groups.get(name).unwrap_or(&uid);
        users.set(
            name,
            uid,
            Some(&format!("{gid}::/:/run/current-system/sw/bin/nologin")),
        );
    }
    users.write(&path)
}

/// Undoes the work of `fsGroup` on the pod's own volumes. A shared volume stays as it is, because a
/// pod at the level "restricted" may be using it.
fn take_back_volumes(pod: &SystemdPod) -> Result<()> {
    let is_volume =
        |path: &Path, _: &fs::Metadata| pod.files.volumes.iter().any(|it| it.path == path);
    for root in lock::directories(&pod.files) {
        if !is_with_fs_group(&root)? {
            continue;
        }
        let accounts = Accounts::read()?;
        // The rules of tmpfiles have run, but systemd sets these modes only when it starts a service.
        let declared = declared::directories(pod, &accounts)?;
        let undo = FsGroupUndo {
            accounts,
            declared: &|path| declared.get(path).copied(),
            skip: &is_volume,
        };
        undo.volume(&root)?;
    }
    Ok(())
}

pub fn settle(document: &Document, pod: &SystemdPod) -> Result<()> {
    take_back_volumes(pod)?;
    let accounts = Accounts::read()?;
    for written in &pod.written {
        let (path, uid) = (&written.path, accounts.uid(&written.user)?);
        let access = Ownership::new(uid, accounts.primary_group(uid).unwrap_or(0), 0o750);
        let is_written = |path: &Path| {
            let mut all = pod.written.iter();
            all.any(|it| it.path == path && it.user == written.user)
        };
        provide(path, access, &is_written)?;
    }
    keeper(document, pod)?.refresh(&mut BTreeSet::new())?;
    let mut of_users = pod.files.secrets.iter().filter(|it| it.owner != "root");
    of_users.try_for_each(|it| let_pass(&it.path))
}

/// Gives a user a directory on a volume. `is_written` tells whether the same user gets another.
fn provide(path: &Path, access: Ownership, is_written: &dyn Fn(&Path) -> bool) -> Result<()> {
    match tree::look(path)? {
        Some(it) if it.uid() == 0 && it.mode() & 0o7777 == UNCLAIMED => {
            return tree::set_access(path, &it, access);
        }
        Some(_) => return Ok(()),
        None => {}
    }
    let mut steps = path.ancestors();
    let above = steps.find_map(|step| Some((step, reach(step, || step.metadata()).ok()?)));
    let is_own = above.is_some_and(|(step, it)| {
        Some(it.uid()) == access.uid || is_written(step) && Storage::at(step).owners != Owners::Kept
    });
    // In its own directory the unit makes what it needs, which may be a file.
    if is_own && access.uid != Some(0) {
        return Ok(());
    }
    tree::make_parents(path)?;
    maker::make_directory(path, access)
}

/// NixOS closes directories such as `/run/keys`, and the owner of a secret must get through them.
/// Nobody gains the right to list one.
fn let_pass(secret: &Path) -> Result<()> {
    for directory in secret
        .ancestors()
        .skip(1)
        .filter(|it| it.starts_with("/run"))
    {
        let it = directory.metadata().at(directory)?;
        if it.uid() == 0 && it.mode() & 0o001 == 0 {
            tree::set_access(
                directory,
                &it,
                Ownership::new(0, it.gid(), it.mode() & 0o7777 | 0o001),
            )?;
        }
    }
    Ok(())
}

pub fn keeper(document: &Document, pod: &SystemdPod) -> Result<Keeper> {
    let accounts = Accounts::read()?;
    let owned = |it: &SecretFile| {
        Ok(copy(
            pod,
            it,
            accounts.uid(&it.owner)?,
            accounts.gid(&it.group)?,
        ))
    };
    let copies = pod.files.secrets.iter().map(owned).collect::<Result<_>>()?;
    Ok(keeper_of(document, pod, copies))
}

fn keeper_of(document: &Document, pod: &SystemdPod, copies: Vec<SecretCopy>) -> Keeper {
    let mut keeper = Keeper::new(document, &pod.files, copies, pod.systemctl.clone());
    keeper.makes_links = true;
    keeper
}

/// A value is written only to memory. A path on a disk is a link to it.
fn copy(pod: &SystemdPod, secret: &SecretFile, uid: u32, gid: u32) -> SecretCopy {
    let is_in_memory =
        secret.path.starts_with("/run") && pod.files.volume_at(&secret.path).is_none();
    SecretCopy {
        file: if is_in_memory {
            secret.path.clone()
        } else {
            secret.in_memory()
        },
        secret: secret.clone(),
        uid,
        gid,
        mode: secret.mode,
        keeper: (0, 0),
    }
}

#[cfg(test)]
mod tests;
