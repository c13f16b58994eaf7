//! What happens to the files of a native pod before its first unit starts.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use pod_spec::names::{MARKS, STATE};
use pod_spec::native::{
    Container, Layout, Level, Origin, PathRule, PathRules, VolumeAccess, real_path,
};
use pod_spec::{Endpoint, Entrance, Files, NativePod, StableIds};
use systemd_unit::PathAccess;

use super::accounts::Accounts;
use super::fs_group::{self, FsGroupUndo, InheritedOwnership};
use super::maker::Maker;
use super::storage;
use super::tree::{self, At};
use super::{claims, lock, renumber, scratch, swap, wait_for_file};
use crate::init::Stoppable;

/// The init container. As root it applies every path rule. As another user it creates only its own
/// directories that must exist before the volumes are mounted.
pub fn prepare(pod: &NativePod, entrances: &[Entrance]) -> Result<()> {
    let mut path_rules = PathRules::of(pod, &Layout::of(pod));
    // The sidecar of the bridges must own the directory of a socket, also if a unit here names it.
    let holds_socket = |rule: &PathRule| {
        let mut endpoints = entrances.iter().map(|it| &it.endpoint);
        endpoints
            .any(|it| matches!(it, Endpoint::Socket(path) if path.parent() == Some(&rule.path)))
    };
    let is_in_run = |rule: &PathRule| rule.path.parent() == Some(Path::new("/run"));
    let is_of_unit = |rule: &PathRule| matches!(rule.origin, Origin::Unit { .. });
    for rule in path_rules
        .list
        .iter_mut()
        .filter(|it| is_of_unit(it) && is_in_run(it) && holds_socket(it))
    {
        rule.origin = Origin::UnitAtStart;
    }
    let _locks = lock::join(&pod.files)?;
    let maker = Maker {
        pod,
        path_rules: &path_rules,
        is_preparer: true,
    };
    match tree::own_uid() {
        0 => prepare_as_root(&maker),
        uid => prepare_as(&maker, uid),
    }
}

fn prepare_as_root(maker: &Maker) -> Result<()> {
    let pod = maker.pod;
    scratch::complete_as_root(maker.path_rules)?;
    pod.files
        .volumes
        .iter()
        .try_for_each(storage::ensure_open)?;
    if pod.files.state {
        let users = pod.users.iter();
        renumber::to_stable(&StableIds {
            users: users.map(|(name, user)| (name.clone(), user.uid)).collect(),
            groups: pod.groups.clone(),
        })?;
    }
    let declared = |path: &Path| {
        let access = maker.declared(path)?.existing;
        Some(InheritedOwnership {
            uid: access.uid?,
            gid: access.gid?,
            mode: access.mode?,
        })
    };
    let undo = FsGroupUndo {
        accounts: Accounts::read()?,
        declared: &declared,
        skip: &|_, _| false,
    };
    let own_claims = pod.files.volumes.iter().filter(|it| it.sub_path.is_some());
    let state = pod.files.state.then(|| PathBuf::from(STATE));
    for root in state.into_iter().chain(own_claims.map(|it| it.claim())) {
        undo.volume(&root)?;
    }
    for volume in &pod.files.volumes {
        claims::open(volume)?;
    }
    lock::directories(&pod.files).try_for_each(|it| fs_group::close(&it))?;
    maker
        .path_rules
        .list
        .iter()
        .try_for_each(|it| maker.make(it))?;
    // Resetting the permissions locked other users out of the lock files, so open them again.
    lock::join(&pod.files).map(drop)
}

fn prepare_as(maker: &Maker, uid: u32) -> Result<()> {
    let pod = maker.pod;
    if pod.files.state {
        renumber::mark()?;
    }
    for volume in &pod.files.volumes {
        let top = maker.path_rules.directory(&volume.path);
        if volume.sub_path.is_none() || top.is_some_and(|it| it.maker == uid) {
            storage::ensure_open(volume)?;
            claims::open(volume)?;
        }
    }
    for rule in maker
        .path_rules
        .before_mounts(pod)
        .filter(|it| it.maker == uid)
    {
        // Otherwise a later init container of this user makes it, after that of the parent's owner.
        if maker.locate(&rule.path).parent().is_some_and(Path::exists) {
            maker.make(rule)?;
        }
    }
    Ok(())
}

/// Returns when a unit's container can start its unit: no other pod holds the volumes, and the
/// pod's files are there. The volumes are this pod's while the result lives.
pub fn enter(pod: &NativePod, layout: &Layout, container: &Container) -> Result<Vec<File>> {
    let _stoppable = Stoppable::new()?;
    let path_rules = PathRules::of(pod, layout);
    let access = VolumeAccess {
        pod,
        layout,
        path_rules: &path_rules,
        container,
    };
    let mut written = pod.files.clone();
    written
        .volumes
        .retain(|it| access.to(it) == PathAccess::Write);
    let locks = lock::join(&written)?;
    scratch::forget_earlier_boot(pod, &path_rules);
    if pod.level == Level::Restricted {
        make_own_path_rules(pod, &path_rules, &written)?;
    }
    wait_for_path_rules(pod, &path_rules)?;
    let keepers: BTreeSet<_> = path_rules.secrets.iter().map(|it| it.keeper).collect();
    for keeper in keepers {
        wait_for_file(
            "the secret files; the log of the container secret-files says why",
            &secrets_mark(keeper),
        )?;
    }
    Ok(locks)
}

pub fn wait_for_path_rules(pod: &NativePod, path_rules: &PathRules) -> Result<()> {
    let makers: BTreeSet<_> = path_rules.list.iter().map(|it| it.maker).collect();
    for uid in makers
        .into_iter()
        .filter(|_| pod.level == Level::Restricted)
    {
        let what = format!("the containers of the uid {uid} to make their directories");
        wait_for_file(&what, &mark("rules-of", uid))?;
    }
    Ok(())
}

/// The first container of each user does this once for the pod. All go through the same list, and
/// wait only for rules before their own, so none can wait for ever.
fn make_own_path_rules(pod: &NativePod, path_rules: &PathRules, written: &Files) -> Result<()> {
    let uid = tree::own_uid();
    let (guard, done) = (mark("applying", uid), mark("rules-of", uid));
    let guard = lock::open(&guard).at(&guard)?;
    guard.lock()?;
    if done.exists() {
        return Ok(());
    }
    lock::directories(written).try_for_each(|it| swap::recover_own(&it))?;
    if pod.files.state {
        renumber::mark()?;
    }
    let maker = Maker {
        pod,
        path_rules,
        is_preparer: false,
    };
    let numbered = || path_rules.list.iter().enumerate();
    for (number, rule) in numbered().filter(|(_, it)| it.maker == uid) {
        for (earlier, other) in numbered().take(number) {
            if other.maker != uid && rule.path.starts_with(&other.path) {
                let what = format!(
                    "the uid {} to prepare {}",
                    other.maker,
                    other.path.display()
                );
                wait_for_file(&what, &mark("rule", earlier))?;
            }
        }
        maker.make(rule)?;
        let mut later = numbered().skip(number);
        if later.any(|(_, other)| other.maker != uid && other.path.starts_with(&rule.path)) {
            fs::write(mark("rule", number), "").at(MARKS.as_ref())?;
        }
    }
    fs::write(&done, "").at(&done)
}

/// Applies the rules for these paths as `adapt` changes them, and makes the directories above them.
pub fn apply_again(
    pod: &NativePod,
    paths: &[PathBuf],
    adapt: impl Fn(&PathRule) -> Option<PathRule>,
) -> Result<()> {
    let layout = Layout::of(pod);
    let path_rules = PathRules::of(pod, &layout);
    if let Some(problem) = path_rules.problems.first() {
        bail!("{}", problem.reason);
    }
    let paths: Vec<_> = paths.iter().map(|it| real_path(&layout, it)).collect();
    let maker = Maker {
        pod,
        path_rules: &path_rules,
        is_preparer: false,
    };
    let declared = path_rules.list.iter().filter(|it| paths.contains(&it.path));
    let mut outcome = Ok(());
    for mut rule in declared.filter_map(adapt) {
        // The units are running, so no user takes the directory of another over now.
        rule.is_stand_in = true;
        if rule.origin == Origin::UnitAtStart {
            continue;
        }
        if rule.action.makes() {
            tree::make_parents(&rule.path)?;
        }
        let made = maker.try_make(&rule);
        outcome = outcome.and(if rule.may_fail { Ok(()) } else { made });
    }
    outcome
}

fn mark(kind: &str, number: impl std::fmt::Display) -> PathBuf {
    scratch::mark(&format!("{kind}-{number}"))
}

/// The file that tells that a keeper has written each of its files once.
pub fn secrets_mark((uid, gid): (u32, u32)) -> PathBuf {
    scratch::mark(&format!("secrets-of-{uid}-{gid}"))
}
