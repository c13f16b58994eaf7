//! The files and directories that a native pod must have before its units start.
//!
//! On a machine, root makes them: the activation script makes the homes, `systemd-tmpfiles` applies
//! its rules, and systemd makes each unit's directories. At the level "baseline" root does the same
//! here, in an init container. At "restricted" there is no root, so each user makes its own.

mod binds;
mod common;
mod declared;
mod makers;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use systemd_unit::Directory;
use systemd_unit::tmpfiles::Action;

pub use binds::BoundPath;
pub use common::must_last;
pub(super) use declared::shared_directory;
pub use declared::{mode_of, real_path};
pub use secrets::SecretCopy;

use super::{Layout, Level, NativePod, Problem};
use crate::names::{MARKS, SCRATCH, STATE};

/// Every native pod can write to these.
const ALWAYS_WRITABLE: [&str; 4] = ["/run", "/tmp", "/var", "/dev/shm"];
/// A mount at one of these would hide the image or the kernel's files.
const NEVER_WRITABLE: &str =
    "bin dev lib lib64 nix pod-etc pod-roles pod-wrappers proc sbin sys usr";

#[derive(Clone, Debug, Default)]
pub struct PathRules {
    /// In the order in which they are made.
    pub list: Vec<PathRule>,
    /// The directories beside `/run`, `/tmp` and `/var` that need a scratch volume.
    pub scratch: BTreeSet<PathBuf>,
    pub secrets: Vec<SecretCopy>,
    pub binds: Vec<BoundPath>,
    /// The directories whose entries only root can change on a machine.
    pub common: BTreeSet<PathBuf>,
    pub problems: Vec<Problem>,
}

/// What to create, change or remove at one path, as a line of `tmpfiles.d` says it.
#[derive(Clone, Debug, PartialEq)]
pub struct PathRule {
    pub path: PathBuf,
    pub action: Action,
    pub origin: Origin,
    /// What the path gets if it is made.
    pub new: Ownership,
    /// What the path gets if it exists.
    pub existing: Ownership,
    pub may_fail: bool,
    /// The user who does it.
    pub maker: u32,
    /// Whether the maker is not root, and not the declared owner either.
    pub is_stand_in: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A line of `tmpfiles.d`, a home, or something that every pod has.
    Declared,
    /// The link at the path of a secret.
    Secret,
    /// A parent directory of another path, which nothing declares.
    Parent,
    /// A setting such as `StateDirectory=`. If the directory is another user's, all in it gets the
    /// new owner. That of a `DynamicUser=` lies in `private`, and has a link at its public path.
    Unit { public: Option<PathBuf> },
    /// Such a directory, which only the start of its unit makes.
    UnitAtStart,
}

/// The owner, group and mode of a file. `None` leaves that part as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ownership {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
    /// As with `~` in `tmpfiles.d`: a file that nobody can read, write or execute stays so.
    pub is_masked: bool,
}

impl Ownership {
    pub fn new(uid: u32, gid: u32, mode: u32) -> Self {
        Self {
            uid: Some(uid),
            gid: Some(gid),
            mode: Some(mode),
            is_masked: false,
        }
    }

    /// Takes from `other` what this one leaves open.
    pub fn or(self, other: Self) -> Self {
        Self {
            uid: self.uid.or(other.uid),
            gid: self.gid.or(other.gid),
            mode: self.mode.or(other.mode),
            is_masked: self.is_masked,
        }
    }
}

impl PathRule {
    /// Root makes it, and leaves one that exists alone.
    fn new(path: impl Into<PathBuf>, action: Action, origin: Origin, new: Ownership) -> Self {
        Self {
            path: path.into(),
            action,
            origin,
            new,
            existing: Ownership::default(),
            may_fail: false,
            maker: 0,
            is_stand_in: false,
        }
    }

    fn directory(path: impl Into<PathBuf>, origin: Origin, access: Ownership) -> Self {
        let mut rule = Self::new(path, Action::Directory { empty: false }, origin, access);
        if rule.origin != Origin::Parent {
            rule.existing = access;
        }
        rule
    }

    fn link(path: impl Into<PathBuf>, target: impl Into<PathBuf>, origin: Origin) -> Self {
        let (target, replace) = (target.into(), false);
        let action = Action::Link { target, replace };
        Self::new(path, action, origin, Ownership::default())
    }

    pub fn is_directory(&self) -> bool {
        matches!(self.action, Action::Directory { .. })
    }

    /// Whether it is a directory that no unit names as its own.
    fn is_parent_or_declared_directory(&self) -> bool {
        self.is_directory() && matches!(self.origin, Origin::Parent | Origin::Declared)
    }

    /// As in `systemd-tmpfiles`, removals come first and adjustments last. The link of a unit's
    /// directory waits until the directory has left the link's path.
    fn phase(&self) -> u8 {
        match (&self.action, &self.origin) {
            (Action::Remove { .. }, _) => 0,
            (Action::Link { .. }, Origin::Unit { .. }) => 2,
            (action, _) if action.makes() => 1,
            _ => 3,
        }
    }
}

impl PathRules {
    pub fn of(pod: &NativePod, layout: &Layout) -> Self {
        let mut path_rules = Self::default();
        path_rules.declare(pod, layout);
        path_rules.add_secrets(pod, layout);
        path_rules.add_volumes(pod, layout);
        path_rules.add_binds(pod, layout);
        path_rules.make_early_if_needed(pod);
        let opened = path_rules.add_parents(pod);
        path_rules.add_common_directories(pod);
        path_rules.find_common(pod, &opened);
        path_rules.close_run(pod, layout);
        path_rules
            .list
            .sort_by_key(|it| (it.phase(), it.path.clone()));
        if pod.level == Level::Restricted {
            path_rules.choose_makers(pod, layout);
        }
        path_rules
    }

    /// The directory that is declared at this very path.
    pub fn directory(&self, path: &Path) -> Option<&PathRule> {
        let mut list = self.list.iter();
        list.find(|it| it.path == path && it.is_directory())
    }

    /// The path rule of a directory that a unit names.
    pub fn of_unit(&self, layout: &Layout, directory: &Directory) -> Option<&PathRule> {
        self.directory(&declared::real_path(layout, &directory.path()))
    }

    /// The nearest declared directory above the path that does not belong to root.
    fn owned_above(&self, path: &Path) -> Option<&PathRule> {
        let mut above = path.ancestors().skip(1).filter_map(|it| self.directory(it));
        above.find(|it| !it.is_stand_in && it.new.uid.is_some_and(|uid| uid != 0))
    }

    /// The directories that must be right before a container can mount the pod's volumes in them.
    pub fn before_mounts<'a>(&'a self, pod: &'a NativePod) -> impl Iterator<Item = &'a PathRule> {
        self.list.iter().filter(|rule| {
            let volumes = pod.files.volumes.iter().map(|it| &it.path);
            // The runtime would make the directories above a target, and give them to root.
            let targets = self.binds.iter().filter_map(|it| it.target.parent());
            let sources = self.binds.iter().map(|it| &it.source);
            let mounted = volumes.chain(&self.scratch).chain(sources);
            let mut mounted = mounted.map(PathBuf::as_path).chain(targets);
            rule.is_directory()
                && !self.is_mount_point(pod, &rule.path)
                && mounted.any(|it| it.starts_with(&rule.path))
        })
    }

    /// The directory of a scratch volume that the units get, in a pod without root. Only root could
    /// give the top of the volume its owner and its mode.
    pub const SCRATCH_TOP: &str = "top";

    /// Where a container without root that prepares the pod mounts the scratch volume of a directory.
    pub fn whole_scratch(directory: &Path) -> PathBuf {
        format!("{SCRATCH}/of{}", directory.display()).into()
    }

    /// Where a container that prepares the pod finds a path.
    pub fn for_preparer(&self, pod: &NativePod, path: &Path) -> PathBuf {
        let is_on_scratch = pod.level == Level::Restricted && pod.files.volume_at(path).is_none();
        match self.scratch.iter().find(|it| path.starts_with(it)) {
            Some(top) if is_on_scratch => {
                let rest = path.components().skip(top.components().count());
                let top = Self::whole_scratch(top).join(Self::SCRATCH_TOP);
                top.components().chain(rest).collect()
            }
            _ => pod.files.on_claim(path),
        }
    }

    /// Whether the kubelet made this directory. Without root, nobody can own it.
    pub fn is_mount_point(&self, pod: &NativePod, path: &Path) -> bool {
        match pod.files.volumes.iter().find(|it| it.path == path) {
            Some(volume) => volume.sub_path.is_none(),
            None => {
                pod.level == Level::Baseline && self.scratch.contains(path)
                    || ALWAYS_WRITABLE.iter().any(|it| path == Path::new(it))
                    || path == Path::new("/var/tmp")
                    || pod.files.state && path == Path::new(STATE)
            }
        }
    }

    fn is_writable(&self, pod: &NativePod, path: &Path) -> bool {
        pod.files.volume_at(path).is_some()
            || ALWAYS_WRITABLE.iter().any(|it| path.starts_with(it))
            || self.scratch.iter().any(|it| path.starts_with(it))
    }

    /// Adds a path rule, and the scratch volume that it needs. The error says why it can have none.
    fn add(&mut self, pod: &NativePod, rule: PathRule) -> Result<(), String> {
        if rule.action.makes() && !self.is_writable(pod, &rule.path) {
            self.scratch.insert(scratch_volume(&rule, pod.level)?);
        }
        let mut list = self.list.iter_mut();
        match list.find(|it| it.path == rule.path && it.action.makes() && rule.action.makes()) {
            // A unit's directory is made last, so its owner and mode win.
            Some(old) if old.is_directory() && rule.is_directory() => {
                old.new = rule.existing.or(old.new);
                old.existing = rule.existing.or(old.existing);
                old.origin = match rule.origin {
                    Origin::UnitAtStart if old.origin != Origin::UnitAtStart => {
                        Origin::Unit { public: None }
                    }
                    origin => origin,
                };
            }
            Some(_) => {}
            None => self.list.push(rule),
        }
        Ok(())
    }

    /// The start of a unit can make its directory only in a parent that is open to all, and only if
    /// nothing must lie in it before.
    fn make_early_if_needed(&mut self, pod: &NativePod) {
        for at in 0..self.list.len() {
            let path = &self.list[at].path;
            let below = self
                .list
                .iter()
                .filter(|it| it.action.makes())
                .map(|it| &it.path);
            let mut below = below.chain(pod.files.volumes.iter().map(|it| &it.path));
            let is_needed = below.any(|it| it != path && it.starts_with(path))
                || path.parent().and_then(|it| self.directory(it)).is_some();
            if is_needed && self.list[at].origin == Origin::UnitAtStart {
                self.list[at].origin = Origin::Unit { public: None };
            }
        }
    }

    /// Returns those that are open to all, since the start of a unit makes a directory in them.
    fn add_parents(&mut self, pod: &NativePod) -> BTreeSet<PathBuf> {
        let mut parents = BTreeMap::new();
        let made = self.list.iter().filter(|it| it.action.makes());
        let paths = made.map(|it| (&it.path, it.origin == Origin::UnitAtStart));
        for (path, is_late) in paths.chain(self.secrets.iter().map(|it| (&it.file, false))) {
            for (height, parent) in path.ancestors().enumerate().skip(1) {
                let is_declared = |it: &PathRule| it.path == parent && it.action.makes();
                let is_open = is_late && height == 1;
                if self.is_writable(pod, parent)
                    && (!self.is_mount_point(pod, parent) || is_open && parent == Path::new(STATE))
                    && !parent.starts_with(MARKS)
                    && !self.list.iter().any(is_declared)
                {
                    *parents.entry(parent.to_owned()).or_default() |= is_open;
                }
            }
        }
        let opened = parents.iter().filter(|it| *it.1).map(|it| it.0.clone());
        let opened = opened.collect();
        for (path, is_open) in parents {
            let access = Ownership::new(0, 0, if is_open { 0o1777 } else { 0o755 });
            let origin = if is_open {
                Origin::Declared
            } else {
                Origin::Parent
            };
            self.list.push(PathRule::directory(path, origin, access));
        }
        opened
    }

    /// The directories that every machine has, and the tops of the scratch volumes. The kubelet
    /// opens those to all, which a program such as sshd takes for a danger.
    fn add_common_directories(&mut self, pod: &NativePod) {
        let common = ["/var/cache", "/var/db", "/var/log", "/var/spool"].map(PathBuf::from);
        let var = (pod.level == Level::Baseline).then(|| "/var".into());
        let tops = self.scratch.iter().cloned().chain(var);
        let tops: Vec<_> = tops.map(|it| (it, true)).collect();
        for (path, is_top) in common.map(|it| (it, false)).into_iter().chain(tops) {
            let access = Ownership::new(0, 0, 0o755);
            let is_link = |it: &PathRule| matches!(it.action, Action::Link { .. });
            let mut list = self.list.iter_mut();
            match list.find(|it| it.path == path && (it.is_directory() || is_link(it))) {
                Some(rule) if is_top => rule.existing = rule.existing.or(rule.new),
                Some(_) => {}
                None => {
                    let mut rule = PathRule::directory(path, Origin::Parent, access);
                    rule.existing = if is_top { access } else { rule.existing };
                    self.list.push(rule);
                }
            }
        }
    }
}

/// Where to mount a scratch volume for a path that lies in the read-only root.
/// Only root can fill a volume with the whole of `/etc`.
fn scratch_volume(rule: &PathRule, level: Level) -> Result<PathBuf, String> {
    let is_part = rule.path.starts_with("/etc") && level == Level::Restricted;
    let depth = if is_part { 3 } else { 2 };
    let volume: PathBuf = rule.path.components().take(depth).collect();
    let is_taken = |name| volume == Path::new("/").join(name);
    if volume.components().count() < depth
        || NEVER_WRITABLE.split(' ').any(is_taken)
        || volume == rule.path && !rule.is_directory()
    {
        let path = rule.path.display();
        return Err(format!("{path} lies in the pod's read-only root"));
    }
    Ok(volume)
}
