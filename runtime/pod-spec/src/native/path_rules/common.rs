//! The directories in which, on a machine, only root creates, renames and removes.
//!
//! A pod without root must leave them open, since the runners of all users make their units'
//! directories there. Landlock closes each that is open to the units' programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use systemd_unit::{Directory, DirectoryKind, PathAccess};

use super::{Origin, Ownership, PathRule, PathRules};
use crate::names::{CREDENTIALS, SIDECAR_ID, STATE, TIMER_STAMPS};
use crate::native::{Container, Layout, Level, NativePod};

const OF_EVERY_MACHINE: [&str; 14] = [
    "/",
    "/etc",
    "/home",
    "/run",
    "/run/secrets",
    "/srv",
    "/var",
    "/var/cache",
    "/var/db",
    "/var/log",
    "/var/spool",
    CREDENTIALS,
    STATE,
    TIMER_STAMPS,
];

impl PathRules {
    /// Must run before a pod without root opens any of them.
    pub(super) fn find_common(&mut self, pod: &NativePod, opened: &BTreeSet<PathBuf>) {
        let is_roots = |path: &Path| {
            let access = self.directory(path).map(|it| it.new);
            let is_closed = |mode| mode & 0o022 == 0;
            opened.contains(path)
                || [CREDENTIALS, TIMER_STAMPS]
                    .iter()
                    .any(|it| path == Path::new(it))
                || access.is_none_or(|it| it.uid == Some(0) && it.mode.is_some_and(is_closed))
        };
        // Other pods may add to a directory of a shared volume at any time.
        let is_shared = |path: &Path| pod.files.volume_at(path).is_some_and(|it| it.shared);
        let declared = self
            .list
            .iter()
            .filter(|it| it.is_parent_or_declared_directory());
        let paths = declared.map(|it| it.path.clone());
        let paths = paths.chain(OF_EVERY_MACHINE.map(PathBuf::from));
        self.common = paths
            .filter(|it| is_roots(it) && !is_shared(it) && self.owned_above(it).is_none())
            .collect();
    }

    /// Root closes `/run` to all but our sidecars, unless the runner of another user must add to it.
    pub(super) fn close_run(&mut self, pod: &NativePod, layout: &Layout) {
        let run = Path::new("/run");
        let is_in_place = |path: &Path| {
            let in_run = path.ancestors().filter(|it| it.starts_with(run));
            let mut rules = in_run.filter_map(|it| self.directory(it));
            rules.any(|it| it.origin != Origin::UnitAtStart)
        };
        let adds_to_run = |container: &Container| {
            let own = layout.service(container).directories.iter();
            let own = own.map(Directory::path).collect::<Vec<_>>();
            let mut paths = layout.written_by_runner(container);
            paths.extend(own.iter().map(PathBuf::as_path));
            let is_in_run = |path: &Path| path.starts_with(run) || path.starts_with("/var/run");
            paths
                .into_iter()
                .any(|it| is_in_run(it) && !is_in_place(it))
        };
        let mut unprivileged = layout.containers.iter().filter(|it| it.uid != 0);
        if pod.level == Level::Baseline && !unprivileged.any(adds_to_run) {
            let access = Ownership::new(0, SIDECAR_ID, 0o1775);
            self.list
                .push(PathRule::directory(run, Origin::Declared, access));
        }
    }

    /// Those that this user has no claim to. A directory that holds only its own paths may have
    /// become its own by a step that root took.
    pub(in crate::native) fn common_for(&self, uid: u32) -> BTreeSet<PathBuf> {
        let is_common = |path: &&PathBuf| {
            let mut below = self.list.iter().filter(|it| it.path.starts_with(path));
            let owner = |it: &PathRule| match it.is_stand_in {
                true => None,
                false => it.new.uid.or(Some(it.maker)).filter(|&it| it != 0),
            };
            OF_EVERY_MACHINE
                .iter()
                .any(|it| Path::new(it).starts_with(path))
                || path.ends_with("private")
                || below.any(|it| owner(it).is_some_and(|owner| owner != uid))
        };
        self.common.iter().filter(is_common).cloned().collect()
    }
}

/// Landlock knows a directory by its inode. So a runtime directory is made once, and only emptied, if
/// the sandbox of another unit must name it: to write there, or to hide something else in `/run`.
pub fn must_last(layout: &Layout, owner: &Container, directory: &Directory) -> bool {
    let mut others = layout.containers.iter().filter(|it| it.name != owner.name);
    directory.kind == DirectoryKind::Runtime
        && others.any(|other| {
            let (service, user) = (layout.service(other), &other.identity);
            let may_write = user.uid == owner.identity.uid
                || directory.mode & 0o020 != 0 && user.groups.contains(&owner.identity.gid)
                || directory.mode & 0o002 != 0
                || !service.capabilities.is_empty();
            let names_it = |(path, level): (PathBuf, PathAccess)| match level {
                PathAccess::Nothing => path.starts_with("/run") && path != Path::new("/run/user"),
                PathAccess::Read => false,
                PathAccess::Write => path == directory.path(),
            };
            let has_it_too = service
                .directories
                .iter()
                .any(|it| it.path() == directory.path());
            user.uid != 0 && may_write
                || !has_it_too && service.path_access().into_iter().any(names_it)
        })
}
