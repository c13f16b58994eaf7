//! Makes one place of a native pod.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::NativePod;
use pod_spec::names::STATE;
use pod_spec::native::{Access, Origin, Place, Places};
use rustix::fs::{CWD, Mode};
use systemd_unit::tmpfiles::Action;

use super::accounts::Accounts;
use super::tree::{self, At, Copier};
use super::widened::{Heritage, Narrowing};
use super::{renumber, take_over};
use crate::log::say;

pub struct Maker<'a> {
    pub pod: &'a NativePod,
    pub places: &'a Places,
    /// Whether this is an init container, which finds each volume below its claim.
    pub is_preparer: bool,
}

impl Maker<'_> {
    pub fn locate(&self, path: &Path) -> PathBuf {
        match self.is_preparer {
            true => self.pod.files.on_claim(path),
            false => path.into(),
        }
    }

    /// As on a machine, a rule that fails does not keep the units from starting.
    pub fn make(&self, place: &Place) -> Result<()> {
        let path = self.locate(&place.path);
        let outcome = match place.action.makes() {
            true => self.make_at(place, &path),
            false => matching(&path)
                .iter()
                .try_for_each(|it| self.make_at(place, it)),
        };
        match outcome.with_context(|| format!("cannot prepare {}", place.path.display())) {
            Err(error)
                if place.origin == Origin::Rule && !place.is_directory() || place.may_fail =>
            {
                say(format_args!("{error:#}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn make_at(&self, place: &Place, path: &Path) -> Result<()> {
        if !is_safe(path)? {
            say(format_args!(
                "skipping {}: a user's link leads to another's files",
                path.display()
            ));
            return Ok(());
        }
        let found = tree::look(path)?;
        match (&place.action, &found) {
            (Action::Directory { empty }, _) => return self.directory(place, path, *empty),
            (Action::Remove { recursive: true }, _) => return self.remove(path),
            (Action::Remove { .. }, Some(it)) if it.is_dir() => {
                return fs::remove_dir(path).at(path);
            }
            (Action::Remove { .. }, _) => return tree::remove(path),
            (Action::Link { target, replace }, _) => {
                return link(path, target, *replace, place.origin == Origin::Secret);
            }
            (Action::Adjust { recursive: true }, Some(top)) => {
                let skip = |path: &Path, it: &Metadata| !take_over::can_enter(path, it);
                return tree::walk(path, top, &skip, &mut |path, metadata| {
                    tree::set_access(path, metadata, place.existing)
                });
            }
            (Action::Write { content, append }, Some(_)) => {
                let file = File::options().write(true).append(*append).open(path);
                file.and_then(|mut it| it.write_all(content.as_bytes()))
                    .at(path)?;
            }
            (Action::File { content, truncate }, _) if *truncate || found.is_none() => {
                ensure!(
                    found.as_ref().is_none_or(Metadata::is_file),
                    "it is no regular file"
                );
                let file = File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600)
                    .open(path);
                file.and_then(|mut it| it.write_all(content.as_bytes()))
                    .at(path)?;
            }
            (Action::Pipe, None) => rustix::fs::mkfifoat(CWD, path, Mode::RUSR).at(path)?,
            (Action::Copy { source, merge }, _) => copy(place, source, path, *merge)?,
            _ => {}
        }
        let access = if found.is_some() {
            place.existing
        } else {
            place.new
        };
        tree::look(path)?.map_or(Ok(()), |it| tree::set_access(path, &it, access))
    }

    fn directory(&self, place: &Place, path: &Path, empty: bool) -> Result<()> {
        if let Origin::Unit {
            public: Some(public),
        } = &place.origin
        {
            // The unit had no `DynamicUser=` when it wrote this.
            let is_real = tree::look(public)?.is_some_and(|it| it.is_dir());
            if is_real && tree::look(path)?.is_none() {
                fs::rename(public, path).at(public)?;
            }
        }
        let Some(found) = tree::look(path)? else {
            return match place.origin {
                Origin::UnitAtStart => Ok(()),
                _ => make_directory(path, place.new),
            };
        };
        let is_of_unit = matches!(place.origin, Origin::Unit { .. } | Origin::UnitAtStart);
        // systemd follows a link that stands for a unit's directory, and `systemd-tmpfiles` does not.
        if found.is_symlink() && !is_of_unit {
            return Ok(());
        }
        let path = &path.canonicalize().at(path)?;
        let look = || path.symlink_metadata().at(path);
        ensure!(look()?.is_dir(), "it is no directory");
        if tree::own_uid() == 0 && is_of_unit {
            self.hand_over(path, place.existing)?;
        } else if tree::own_uid() != 0 && self.is_ours_to_take(place, &look()?) {
            self.take_over(place, path, is_of_unit)
                .context(take_over::HINT)?;
        }
        if empty {
            tree::empty(path, &|it| self.is_volume(it))?;
        }
        tree::set_access(path, &look()?, place.existing)
    }

    /// If a unit's directory is another user's, systemd gives all in it to the unit's user.
    pub fn hand_over(&self, top: &Path, access: Access) -> Result<()> {
        let metadata = top.symlink_metadata().at(top)?;
        let has = |wanted: Option<u32>, actual| wanted.is_none_or(|it| it == actual);
        if has(access.uid, metadata.uid()) && has(access.gid, metadata.gid()) {
            return Ok(());
        }
        let access = Access {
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

    fn is_ours_to_take(&self, place: &Place, metadata: &Metadata) -> bool {
        let (files, path) = (&self.pod.files, &place.path);
        let volume = files.volume_at(path);
        let is_lasting = volume.is_some() || files.state && path.starts_with(STATE);
        // The top of a volume cannot be swapped where it is mounted, and another pod may have it.
        let is_held = volume.is_some_and(|volume| {
            let is_of_a_user =
                metadata.uid() != 0 && self.pod.users.values().any(|it| it.uid == metadata.uid());
            volume.path == *path && (!self.is_preparer || volume.shared && is_of_a_user)
        });
        is_lasting
            && !place.is_stand_in
            && !self.places.is_mount_point(self.pod, path)
            && (!is_held || metadata.uid() == tree::own_uid())
            && (take_over::is_due(metadata) || tree::draft(&self.locate(path)).exists())
    }

    fn take_over(&self, place: &Place, top: &Path, is_of_unit: bool) -> Result<()> {
        let (own, others) = self.uids()?;
        let is_on_state = self.pod.files.volume_at(&place.path).is_none();
        let changes_hands = is_of_unit && top.metadata().at(top)?.uid() != tree::own_uid();
        let wants = |uid| {
            own.contains(&uid) || uid == 0 && is_on_state || changes_hands && !others.contains(&uid)
        };
        let skip = |path: &Path, metadata: &Metadata| {
            let is_others = |it: &Place| it.maker != place.maker && !it.is_stand_in;
            self.is_volume(path)
                || self.declared(path).is_some_and(is_others)
                || !take_over::can_enter(path, metadata)
        };
        let declared = |path: &Path| {
            let place = if path == top {
                place
            } else {
                self.declared(path)?
            };
            Some(Heritage {
                uid: place.maker,
                gid: place.new.gid?,
                mode: place.new.mode?,
            })
        };
        let narrowing = Narrowing {
            accounts: Accounts::read()?,
            declared: &declared,
            skip: &skip,
        };
        take_over::directory(top, &wants, &narrowing)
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
    pub fn declared(&self, path: &Path) -> Option<&Place> {
        let mut places = self.places.list.iter();
        places.find(|it| {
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

pub fn make_directory(path: &Path, access: Access) -> Result<()> {
    match DirBuilder::new()
        .mode(access.mode.unwrap_or(0o755))
        .create(path)
    {
        // Another replica was quicker.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => {
            outcome.at(path)?;
            tree::set_access(path, &path.symlink_metadata().at(path)?, access)
        }
    }
}

/// With `keeps_old`, a file that is in the way gets another name and is not removed.
pub fn link(path: &Path, target: &Path, replace: bool, keeps_old: bool) -> Result<()> {
    if let Some(found) = tree::look(path)? {
        if !replace || fs::read_link(path).is_ok_and(|it| it == target) {
            return Ok(());
        }
        if keeps_old && !found.is_symlink() {
            let names = (1..).map(|number| tree::beside(path, &format!(".replaced-{number}")));
            let aside = names
                .into_iter()
                .find(|it| !it.exists())
                .unwrap_or_default();
            say(format_args!(
                "moving {} to {}",
                path.display(),
                aside.display()
            ));
            fs::rename(path, aside).at(path)?;
        }
        tree::remove(path)?;
    }
    match symlink(target, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.at(path),
    }
}

fn copy(place: &Place, source: &Path, path: &Path, merge: bool) -> Result<()> {
    let Some(metadata) = tree::look(source)? else {
        return Ok(());
    };
    let mut copier = Copier::with(Access {
        mode: None,
        ..place.new
    });
    match tree::look(path)? {
        None => {
            let draft = tree::draft(path);
            tree::remove(&draft)?;
            copier.tree(source, &metadata, &draft)?;
            fs::rename(draft, path).at(path)
        }
        Some(it) if it.is_dir() && (merge || tree::children(path)?.is_empty()) => {
            copier.tree(source, &metadata, path)
        }
        Some(_) => Ok(()),
    }
}

fn matching(pattern: &Path) -> Vec<PathBuf> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    match glob::glob_with(&pattern.to_string_lossy(), options) {
        Ok(paths) => paths.flatten().collect(),
        Err(_) => vec![pattern.into()],
    }
}

/// Root must not be led by one user's link to the files of another.
fn is_safe(path: &Path) -> Result<bool> {
    for step in path.ancestors().filter(|_| tree::own_uid() == 0) {
        if let Some(link) = tree::look(step)?.filter(|it| it.is_symlink() && it.uid() != 0)
            && step != path
            && step
                .metadata()
                .is_ok_and(|target| target.uid() != link.uid())
        {
            return Ok(false);
        }
    }
    Ok(true)
}
