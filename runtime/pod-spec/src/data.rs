//! The lasting directories of a native pod, as `pod-roles data` exports and imports them.
//!
//! Without root, no one container can read them all. So they are cut into parts, and each part is
//! handled by a container of its owner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use systemd_unit::{PathAccess, ServiceType};

use crate::handover::public_path;
use crate::names::{FOREIGN_MOUNTS, FS_GROUP, STATE};
use crate::native::{Container, Layout, Level, Origin, PathRule, PathRules, access_at, real_path};
use crate::{Medium, Mount, Mounts, NativePod};

/// What lies here describes one machine or one boot, and is no data of an application.
pub const NOT_DATA: [&str; 5] = [
    "/run",
    "/tmp",
    "/var/lib/nixos",
    "/var/lib/systemd",
    "/var/tmp",
];

/// The lines with which the pod and the tool agree on the steps of a transfer.
pub const PAUSED: &str = "paused";
pub const READY: &str = "ready";
pub const STAGED: &str = "staged";
pub const COMMIT: &str = "commit";

/// A directory, without the parts inside it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Part {
    /// The path by which units know it.
    pub path: PathBuf,
    /// Where it really lies, which differs for a `DynamicUser=`.
    pub top: PathBuf,
    /// The entry of `volumes` that holds it, or none for the main claim.
    pub volume: Option<String>,
    /// The container that reads and writes it for us, if any sees all of it.
    pub container: Option<String>,
    /// Whether that container is root or the owner, and may write.
    pub has_rights: bool,
    /// The full names of the services that may write it.
    pub writers: BTreeSet<String>,
    /// Whether a container of another image mounts it. Only the kubelet can stop that.
    pub has_foreign_writer: bool,
}

impl Part {
    /// `/var/lib` itself, which stands for all in it that nothing declares.
    pub fn is_rest(&self) -> bool {
        self.path == Path::new(STATE)
    }

    /// Outer parts come first.
    pub fn all(name: &str, pod: &NativePod, layout: &Layout) -> Vec<Self> {
        if !pod.files.state && pod.files.volumes.is_empty() {
            return Vec::new();
        }
        let (rules, mounts) = (
            PathRules::of(pod, layout),
            Mounts::native(name, pod, layout),
        );
        let is_data = |path: &Path| {
            (pod.files.volume_at(path).is_some() || pod.files.state && path.starts_with(STATE))
                && !NOT_DATA.iter().any(|it| path.starts_with(it))
        };
        let is_common =
            |path: &Path| [Path::new(STATE), &Path::new(STATE).join("private")].contains(&path);
        let declared = rules.list.iter().filter(|it| {
            it.is_directory()
                && it.origin != Origin::Parent
                && is_data(&it.path)
                && !is_common(&it.path)
        });
        // Only root can add an undeclared directory to /var/lib.
        let has_root = layout.containers.iter().any(|it| it.uid == 0);
        let rest = (has_root && is_data(STATE.as_ref())).then_some((Path::new(STATE), None));

        // Each with the uid of its container, and its declared directories.
        let mut parts: Vec<(Self, Option<u32>, Vec<&PathRule>)> = Vec::new();
        for (top, rule) in rest
            .into_iter()
            .chain(declared.map(|it| (&*it.path, Some(it))))
        {
            let owner = rule.map_or(0, |it| owner_of(pod, it));
            let rank = |it: &Container| {
                let is_writable = shows(&mounts.containers[&it.name], pod, top)?;
                Some((is_writable, it.uid == 0, it.uid == owner))
            };
            let able = layout
                .containers
                .iter()
                .filter_map(|it| Some((rank(it)?, it)));
            let best = able.max_by_key(|it| it.0);
            let (is_writable, is_root, is_owner) = best.map(|it| it.0).unwrap_or_default();
            let container = best.map(|it| it.1);
            let volume = pod.files.volume_at(top);
            let is_mount = volume.is_some_and(|it| it.path == top);
            match parts.iter_mut().rfind(|it| top.starts_with(&it.0.top)) {
                Some((outer, uid, inside))
                    if !outer.is_rest()
                        && !is_mount
                        && [Some(0), container.map(|it| it.uid)].contains(uid) =>
                {
                    inside.extend(rule);
                }
                _ => {
                    let is_owner = is_owner && rule.is_some_and(|it| !it.is_stand_in);
                    let part = Self {
                        path: public_path(top),
                        top: top.into(),
                        volume: volume
                            .filter(|it| !it.on_main_claim)
                            .map(|it| it.name.clone()),
                        container: container.map(|it| it.name.clone()),
                        has_rights: is_writable && (is_root || is_owner),
                        writers: BTreeSet::new(),
                        has_foreign_writer: false,
                    };
                    parts.push((part, container.map(|it| it.uid), Vec::from_iter(rule)));
                }
            }
        }

        let tops: Vec<_> = parts.iter().map(|it| it.0.top.clone()).collect();
        let complete = |(mut part, _, inside): (Self, _, Vec<&PathRule>)| {
            let touches = |path: &Path| {
                let path = real_path(layout, path);
                let innermost = tops.iter().filter(|it| path.starts_with(it)).max();
                innermost == Some(&part.top)
                    || part.top.starts_with(&path) && path != Path::new("/")
            };
            let writers = layout.containers.iter();
            let writers = writers.filter(|it| writes(pod, layout, it, &part, &inside, &touches));
            let writers = writers.map(|it| it.unit.clone()).collect();
            let mut binds = rules.binds.iter().filter(|it| !it.is_read_only);
            let has_foreign_writer =
                binds.any(|it| it.target.starts_with(FOREIGN_MOUNTS) && touches(&it.source));
            (part.writers, part.has_foreign_writer) = (writers, has_foreign_writer);
            part
        };
        parts.into_iter().map(complete).collect()
    }
}

fn owner_of(pod: &NativePod, rule: &PathRule) -> u32 {
    match pod.level {
        Level::Restricted => rule.maker,
        Level::Baseline => rule.new.uid.unwrap_or_default(),
    }
}

/// Whether a container with these mounts may write the directory, if it sees all of it.
fn shows(mounts: &[Mount], pod: &NativePod, top: &Path) -> Option<bool> {
    let is_volume = |mount: &Mount| {
        matches!(mount.medium, Medium::State | Medium::Claim(_))
            && (mount.path == Path::new(STATE)
                || pod.files.volumes.iter().any(|it| it.path == mount.path))
    };
    let holder = pod
        .files
        .volume_at(top)
        .map_or(Path::new(STATE), |it| &it.path);
    let around = mounts.iter().filter(|it| top.starts_with(&it.path));
    let around = around
        .max_by_key(|it| &it.path)
        .filter(|it| it.path == holder && is_volume(it))?;
    // What covers a directory of /var/lib covers another part, or a file of ours.
    let mut inside = mounts.iter().filter(|it| it.path.starts_with(top));
    (top == Path::new(STATE) || inside.all(is_volume)).then_some(!around.is_read_only)
}

/// A unit writes a part if it says so, or if both its sandbox and its user permit that. Root could
/// write anywhere, so it counts only where it names the path, or the owner has no daemon of its own.
fn writes(
    pod: &NativePod,
    layout: &Layout,
    container: &Container,
    part: &Part,
    declared: &[&PathRule],
    touches: &dyn Fn(&Path) -> bool,
) -> bool {
    let (service, identity) = (layout.service(container), &container.identity);
    let access = service.path_access();
    let stated = access.iter().filter(|it| *it.1 == PathAccess::Write);
    let bound = service.binds.iter().filter(|it| !it.is_read_only);
    if stated
        .map(|it| it.0)
        .chain(bound.map(|it| &it.source))
        .any(|it| touches(it))
    {
        return true;
    }
    let permits = |rule: &&PathRule| {
        let (owner, mode) = (owner_of(pod, rule), rule.new.mode.unwrap_or_default());
        let is_member = rule
            .new
            .gid
            .is_some_and(|it| it == FS_GROUP || identity.groups.contains(&it));
        let is_daemon = |it: &Container| layout.service(it).kind != ServiceType::Oneshot;
        let mut of_owner = layout
            .containers
            .iter()
            .filter(|it| it.identity.uid == owner);
        identity.uid == owner
            || mode & 0o002 != 0
            || mode & 0o020 != 0 && is_member
            || identity.uid == 0 && !of_owner.any(is_daemon)
    };
    let text = pod.units.get(&container.unit).map_or("", |it| &it.text);
    let is_meant = part.is_rest() || text.contains(&*part.path.to_string_lossy());
    access_at(&access, &part.path) == PathAccess::Write
        && (declared.iter().any(permits) || identity.uid == 0 && is_meant)
}
