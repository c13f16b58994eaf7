//! Creates one directory, file or link of a native pod, with its owner and mode.
//!
//! On a shared volume nothing that exists is removed, emptied or replaced, because the start of one
//! pod is no boot for the others, which may have it open.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::names::STATE;
use pod_spec::native::{Origin, Ownership, PathRule, PathRules};
use pod_spec::{NativePod, Volume};
use systemd_unit::tmpfiles::Action;

use super::accounts::Accounts;
use super::fs_group::{FsGroupUndo, InheritedOwnership};
use super::squash::{create, reach};
use super::storage::{Owners, Storage};
use super::take_over::Tenancy;
use super::tree::{self, At, Copier};
use super::{lock, renumber, take_over};
use crate::log::say;

pub struct Maker<'a> {
    pub pod: &'a NativePod,
    pub path_rules: &'a PathRules,
    /// Whether this is an init container, which finds each volume below its claim.
    pub is_preparer: bool,
}

impl Maker<'_> {
    pub fn locate(&self, path: &Path) -> PathBuf {
        match self.is_preparer {
            true => self.path_rules.for_preparer(self.pod, path),
            false => path.into(),
        }
    }

    pub fn try_make(&self, rule: &PathRule) -> Result<()> {
        let path = self.locate(&rule.path);
        let outcome = match rule.action.makes() {
            true => self.make_at(rule, &path),
            false => matching(&path)
                .iter()
                .try_for_each(|it| self.make_at(rule, it)),
        };
        outcome.with_context(|| format!("cannot prepare {}", rule.path.display()))
    }

    /// As on a machine, a rule that fails does not keep the units from starting.
    pub fn make(&self, rule: &PathRule) -> Result<()> {
        match self.try_make(rule) {
            Err(error)
                if rule.origin == Origin::Declared && !rule.is_directory() || rule.may_fail =>
            {
                say(format_args!("{error:#}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn make_at(&self, rule: &PathRule, path: &Path) -> Result<()> {
        if !is_safe(path)? {
            say(format_args!(
                "skipping {}: a user's link leads to another's files",
                path.display()
            ));
            return Ok(());
        }
        let found = tree::look(path)?;
        if found.as_ref().is_some_and(|it| destroys(rule, path, it)) && self.is_shared(path) {
            say(format_args!(
                "leaving {} as it is: other pods may be using it",
                path.display()
            ));
            return Ok(());
        }
        match (&rule.action, &found) {
            (Action::Directory { empty }, _) => return self.directory(rule, path, *empty),
            (Action::Remove { recursive: true }, _) => return self.remove(path),
            (Action::Remove { .. }, Some(it)) if it.is_dir() => {
                return tree::remove_directory(path).at(path);
            }
            (Action::Remove { .. }, _) => return tree::remove(path),
            (Action::Link { target, replace }, _) => {
                return link(path, target, *replace, rule.origin == Origin::Secret);
            }
            (Action::Adjust { recursive: true }, Some(top)) => {
                let skip = |path: &Path, it: &Metadata| !take_over::can_enter(path, it);
                return tree::walk(path, top, &skip, &mut |path, metadata| {
                    tree::set_access(path, metadata, rule.existing)
                });
            }
            (Action::Write { content, append }, Some(_)) => {
                let file = reach(path, || {
                    File::options().write(true).append(*append).open(path)
                });
                file.and_then(|mut it| it.write_all(content.as_bytes()))
                    .at(path)?;
            }
            (Action::File { content, .. }, None) => {
                return self.build(rule, path, |draft| {
                    let file = tree::make_file(draft, rule.new);
                    file.and_then(|mut it| it.write_all(content.as_bytes()))
                        .at(path)?;
                    tree::set_access(draft, &tree::status(draft)?, rule.new)
                });
            }
            (
                Action::File {
                    content,
                    truncate: true,
                },
                Some(it),
            ) => {
                ensure!(it.is_file(), "it is no regular file");
                if !has_content(path, it, content) {
                    reach(path, || fs::write(path, content)).at(path)?;
                }
            }
            (Action::Pipe, None) => {
                return self.build(rule, path, |draft| {
                    tree::make_pipe(draft, rule.new)?;
                    tree::set_access(draft, &tree::status(draft)?, rule.new)
                });
            }
            (Action::Copy { source, merge }, _) => self.copy(rule, source, path, *merge)?,
            _ => {}
        }
        let access = if found.is_some() {
            rule.existing
        } else {
            rule.new
        };
        tree::look(path)?.map_or(Ok(()), |it| tree::set_access(path, &it, access))
    }

    /// Makes a missing path under another name, so that no kill and no replica finds a half of it.
    fn build(
        &self,
        rule: &PathRule,
        path: &Path,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let draft = match self.is_shared(path) {
            true => tree::draft(&tree::beside(path, &format!(".{:x}", fastrand::u64(..)))),
            false => tree::draft(path),
        };
        tree::remove(&draft)?;
        make(&draft)?;
        tree::publish(&draft, path, rule.new)
    }

    fn copy(&self, rule: &PathRule, source: &Path, path: &Path, merge: bool) -> Result<()> {
        let Some(metadata) = tree::look(source)? else {
            return Ok(());
        };
        let mut copier = Copier::with(Ownership {
            mode: None,
            ..rule.new
        });
        match tree::look(path)? {
            None => self.build(rule, path, |draft| copier.tree(source, &metadata, draft)),
            Some(it) if it.is_dir() && (merge || tree::children(path)?.is_empty()) => {
                copier.tree(source, &metadata, path)
            }
            Some(_) => Ok(()),
        }
    }

    fn directory(&self, rule: &PathRule, path: &Path, empty: bool) -> Result<()> {
        if let Origin::Unit {
            public: Some(public),
        } = &rule.origin
        {
            // The unit had no `DynamicUser=` when it wrote this.
            let is_real = tree::look(public)?.is_some_and(|it| it.is_dir());
            if is_real && tree::look(path)?.is_none() {
                reach(public, || fs::rename(public, path)).at(public)?;
            }
        }
        let Some(found) = tree::look(path)? else {
            return match rule.origin {
                Origin::UnitAtStart => Ok(()),
                _ => make_directory(path, rule.new),
            };
        };
        let is_of_unit = matches!(rule.origin, Origin::Unit { .. } | Origin::UnitAtStart);
        // systemd follows a link that stands for a unit's directory, and `systemd-tmpfiles` does not.
        if found.is_symlink() && !is_of_unit {
            return Ok(());
        }
        let path = &tree::real(path)?;
        let look = || tree::status(path);
        ensure!(look()?.is_dir(), "it is no directory");
        if tree::own_uid() == 0 && is_of_unit {
            self.hand_over(path, rule.existing)?;
        } else if tree::own_uid() != 0 && self.is_ours_to_take(rule, &look()?) {
            self.take_over(rule, path, is_of_unit)
                .context(take_over::HINT)?;
        }
        if empty && !self.is_shared(path) {
            tree::empty(path, &|it| self.is_volume(it))?;
        }
        tree::set_access(path, &look()?, rule.existing)
    }

    /// If a unit's directory is another user's, systemd gives all in it to the unit's user.
    pub fn hand_over(&self, top: &Path, access: Ownership) -> Result<()> {
        let metadata = tree::status(top)?;
        let has = |wanted: Option<u32>, actual| wanted.is_none_or(|it| it == actual);
        if has(access.uid, metadata.uid()) && has(access.gid, metadata.gid()) {
            return Ok(());
        }
        let is_lent = has(access.gid, metadata.gid()) && metadata.mode() & 0o070 == 0o070;
        match Storage::at(top).owners {
            Owners::One => return Ok(()),
            Owners::RootSquashed if is_lent || has(access.uid, 0) && has(access.gid, 0) => {
                return Ok(());
            }
            _ => {}
        }
        let access = Ownership {
            mode: None,
            ..access
        };
        let is_apart = |path: &Path, _: &Metadata| {
            let declared = self.declared(path);
            self.is_volume(path)
                || declared
                    .is_some_and(|it| it.origin != Origin::Parent && it.new.uid != access.uid)
        };
        tree::walk(top, &metadata, &is_apart, &mut |path, it| {
            tree::set_access(path, it, access)
        })
    }

    fn is_ours_to_take(&self, rule: &PathRule, metadata: &Metadata) -> bool {
        let (files, path) = (&self.pod.files, &rule.path);
        let volume = files.volume_at(path);
        let is_lasting = volume.is_some() || files.state && path.starts_with(STATE);
        // The top of a volume cannot be swapped where it is mounted, and another pod may have it.
        let is_held = volume.is_some_and(|volume| {
            let is_of_a_user =
                metadata.uid() != 0 && self.pod.users.values().any(|it| it.uid == metadata.uid());
            volume.path == *path && (!self.is_preparer || volume.shared && is_of_a_user)
        });
        is_lasting
            && !rule.is_stand_in
            && !self.path_rules.is_mount_point(self.pod, path)
            && (!is_held || metadata.uid() == tree::own_uid())
            && (take_over::is_due(metadata) || tree::draft(&self.locate(path)).exists())
    }

    fn take_over(&self, rule: &PathRule, top: &Path, is_of_unit: bool) -> Result<()> {
        let (own, others) = self.uids()?;
        let is_on_state = self.pod.files.volume_at(&rule.path).is_none();
        let changes_hands = is_of_unit && top.metadata().at(top)?.uid() != tree::own_uid();
        let wants = |uid| {
            own.contains(&uid) || uid == 0 && is_on_state || changes_hands && !others.contains(&uid)
        };
        let skip = |path: &Path, metadata: &Metadata| {
            let is_others = |it: &PathRule| it.maker != rule.maker && !it.is_stand_in;
            self.is_volume(path)
                || self.declared(path).is_some_and(is_others)
                || !take_over::can_enter(path, metadata)
        };
        let declared = |path: &Path| {
            let rule = if path == top {
                rule
            } else {
                self.declared(path)?
            };
            Some(InheritedOwnership {
                uid: rule.maker,
                gid: rule.new.gid?,
                mode: rule.new.mode?,
            })
        };
        let undo = FsGroupUndo {
            accounts: Accounts::read()?,
            declared: &declared,
            skip: &skip,
        };
        let files = &self.pod.files;
        let path = &files.on_claim(top);
        let lock = lock::directories(files).find(|it| path.starts_with(it));
        // What is mounted below the directory is not ours to replace, and may be shared.
        let holds_mount = |it: &Volume| it.path != top && it.path.starts_with(top);
        let tenancy = match &lock {
            _ if self.is_shared(top) => Tenancy::Shared,
            _ if !self.is_preparer
                && top.metadata().at(top)?.uid() != tree::own_uid()
                && files.volumes.iter().any(holds_mount) =>
            {
                Tenancy::Shared
            }
            Some(volume) => Tenancy::Locked { volume, path },
            None => Tenancy::Sole,
        };
        take_over::directory(top, tenancy, &wants, &undo)
    }

    /// Whether other pods may use what lies at a path of this container.
    fn is_shared(&self, path: &Path) -> bool {
        let (files, parent) = (&self.pod.files, path.parent().unwrap_or(path));
        let is_on_shared = |path: &Path| {
            let mut shared = files.volumes.iter().filter(|it| it.shared);
            shared.any(|it| path.starts_with(it.claim()))
                || files.volume_at(path).is_some_and(|it| it.shared)
        };
        // A link may lead there from another volume.
        is_on_shared(path) || tree::real(parent).is_ok_and(|it| is_on_shared(&it))
    }

    /// The numbers that this user has or had, and those of the other users but root.
    pub fn uids(&self) -> Result<(BTreeSet<u32>, BTreeSet<u32>)> {
        let recorded = match self.pod.files.state {
            true => renumber::recorded_users()?,
            false => Default::default(),
        };
        let (mut own, mut others) = (BTreeSet::new(), BTreeSet::new());
        // systemd gives the directory of a `DynamicUser=` to nobody, and maps it for the unit.
        let users = self
            .pod
            .users
            .iter()
            .filter(|(name, user)| user.uid != 0 && *name != "nobody");
        for (name, user) in users {
            let set = if user.uid == tree::own_uid() {
                &mut own
            } else {
                &mut others
            };
            set.extend(recorded.get(name).into_iter().chain([&user.uid]));
        }
        Ok((own, others))
    }

    /// The directory that is declared at a path of this container.
    pub fn declared(&self, path: &Path) -> Option<&PathRule> {
        let mut path_rules = self.path_rules.list.iter();
        path_rules.find(|it| {
            let is_top = self.is_preparer
                && self
                    .pod
                    .files
                    .volumes
                    .iter()
                    .any(|volume| volume.path == it.path);
            it.is_directory()
                && (is_top || it.path.file_name() == path.file_name())
                && self.locate(&it.path) == path
        })
    }

    pub fn is_volume(&self, path: &Path) -> bool {
        self.pod.files.volumes.iter().any(|it| it.path == path)
    }

    fn remove(&self, path: &Path) -> Result<()> {
        let mut volumes = self.pod.files.volumes.iter();
        match volumes.any(|it| it.path.starts_with(path) || it.top() == path) {
            true => tree::empty(path, &|it| self.is_volume(it)),
            false => tree::remove(path),
        }
    }
}

/// Whether applying the rule would remove data at its path. A link holds none.
fn destroys(rule: &PathRule, path: &Path, found: &Metadata) -> bool {
    match &rule.action {
        Action::Remove { .. } => !found.is_symlink(),
        // What is in the way of a secret only gets another name.
        Action::Link { replace, .. } => {
            *replace && !found.is_symlink() && rule.origin != Origin::Secret
        }
        // A file with declared content is configuration, which follows the image.
        Action::File { content, truncate } => {
            *truncate && content.is_empty() && !has_content(path, found, content)
        }
        _ => false,
    }
}

fn has_content(path: &Path, found: &Metadata, content: &str) -> bool {
    found.len() == content.len() as u64
        && reach(path, || fs::read(path)).is_ok_and(|it| it == content.as_bytes())
}

/// The directory appears with its owner and mode, since a later start may leave those alone.
pub fn make_directory(path: &Path, access: Ownership) -> Result<()> {
    if tree::look(path)?.is_some() {
        return Ok(());
    }
    // On a share with one owner, this takes away the sticky bit, which would forbid the rename.
    let parent = path.parent().unwrap_or(path);
    tree::set_access(parent, &tree::status(parent)?, Ownership::default())?;
    // The replicas share the draft, and the next pod goes on with one that a killed pod left.
    let draft = &tree::draft(&tree::beside(path, &format!(".{}", tree::own_uid())));
    let mut builder = DirBuilder::new();
    builder.mode(access.mode.unwrap_or(0o755));
    let make = || {
        match create(draft, access, || builder.create(draft)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => outcome.at(path)?,
        }
        tree::set_access(draft, &tree::status(draft)?, access)?;
        tree::publish(draft, path, access)
    };
    make().or_else(|error| tree::look(path)?.map(drop).ok_or(error))
}

/// With `keeps_old`, a file that is in the way gets another name and is not removed.
pub fn link(path: &Path, target: &Path, replace: bool, keeps_old: bool) -> Result<()> {
    if let Some(found) = tree::look(path)? {
        if !replace || reach(path, || fs::read_link(path)).is_ok_and(|it| it == target) {
            return Ok(());
        }
        if keeps_old && !found.is_symlink() {
            let names = (1..).map(|number| tree::beside(path, &format!(".replaced-{number}")));
            let aside = names
                .into_iter()
                .find(|it| reach(it, || it.symlink_metadata()).is_err())
                .unwrap_or_default();
            say(format_args!(
                "moving {} to {}",
                path.display(),
                aside.display()
            ));
            reach(path, || fs::rename(path, &aside)).at(path)?;
        }
        tree::remove(path)?;
    }
    match reach(path, || symlink(target, path)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.at(path),
    }
}

pub fn matching(pattern: &Path) -> Vec<PathBuf> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let find = || match glob::glob_with(&pattern.to_string_lossy(), options) {
        Ok(paths) => paths.flatten().collect(),
        Err(_) => vec![pattern.into()],
    };
    // A directory that is closed to root looks as if nothing matched.
    let some = || Some(find()).filter(|it: &Vec<_>| !it.is_empty());
    reach(pattern, || some().ok_or(ErrorKind::PermissionDenied.into())).unwrap_or_default()
}

/// Root must not follow a link of one user to the files of another.
pub fn is_safe(path: &Path) -> Result<bool> {
    for step in path.ancestors().filter(|_| tree::own_uid() == 0) {
        if let Some(link) = tree::look(step)?.filter(|it| it.is_symlink() && it.uid() != 0)
            && step != path
            && reach(step, || step.metadata()).is_ok_and(|target| target.uid() != link.uid())
        {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests;
