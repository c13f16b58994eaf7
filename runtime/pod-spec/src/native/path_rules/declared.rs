//! The path rules that the users, the rules of `tmpfiles.d`, the units and the volumes ask for.

use std::path::{Path, PathBuf};

use systemd_unit::tmpfiles::{Action, Field, Rule};
use systemd_unit::{Body, Directory, DirectoryKind, Host, Preserve, Service, Test};

use super::common::must_last;
use super::{Origin, Ownership, PathRule, PathRules};
use crate::names::{CREDENTIALS, ETC, FS_GROUP, SYSLOG, TIMER_STAMPS};
use crate::native::{Container, Identity, Layout, Level, NativePod, Problem};

/// The unit that applies the rules on a machine.
const TMPFILES: &str = "systemd-tmpfiles-setup.service";

impl PathRules {
    pub(super) fn declare(&mut self, pod: &NativePod, layout: &Layout) {
        let mut asked = Vec::new();
        // On a machine, root may write anywhere in /etc.
        if pod.level == Level::Baseline && layout.containers.iter().any(|it| it.uid == 0) {
            self.scratch.insert("/etc".into());
        }
        for container in &layout.containers {
            let home = home(pod, container);
            asked.extend(home.map(|path_rule| (container.unit.as_str(), "User".into(), path_rule)));
        }
        let host = Host {
            name: &pod.host_name,
        };
        for line in pod.tmpfiles.iter().flat_map(|text| text.lines()) {
            let rule = Rule::parse(line, host);
            match rule.and_then(|rule| rule.map(|it| of_rule(pod, it)).transpose()) {
                Ok(path_rule) => {
                    asked.extend(path_rule.map(|it| (TMPFILES, line.trim().into(), it)))
                }
                Err(reason) => self.refuse(TMPFILES, line.trim(), &reason),
            }
        }
        for container in &layout.containers {
            for directory in &layout.service(container).directories {
                let setting = format!("{:?}Directory", directory.kind);
                let path_rules = of_directory(pod, layout, container, directory).into_iter();
                asked.extend(path_rules.map(|it| (container.unit.as_str(), setting.clone(), it)));
            }
        }
        let standard = standard(pod, layout).into_iter();
        asked.extend(standard.map(|path_rule| (TMPFILES, String::new(), path_rule)));
        for (unit, setting, mut path_rule) in asked {
            let is_own_link = path_rule.phase() == 2 && is_public(layout, &path_rule.path);
            if !is_own_link {
                path_rule.path = real_path(layout, &path_rule.path);
            }
            if let Err(reason) = self.add(pod, path_rule) {
                self.refuse(unit, &setting, &reason);
            }
        }
        // A volume in /etc hides the files of the image, which has a second copy of them.
        for path in self.scratch.iter().filter(|it| it.starts_with("/etc")) {
            let source = Path::new(ETC).components().chain(path.components().skip(2));
            let source = source.collect();
            let action = Action::Copy {
                source,
                merge: true,
            };
            self.list.push(PathRule::new(
                path,
                action,
                Origin::Declared,
                Ownership::default(),
            ));
        }
        // Nothing can have changed where nothing can write.
        let list = std::mem::take(&mut self.list).into_iter();
        self.list = list.filter(|it| self.is_writable(pod, &it.path)).collect();
    }

    fn refuse(&mut self, unit: &str, setting: &str, reason: &str) {
        self.problems.push(match unit {
            TMPFILES => Problem::new(unit, "tmpfiles", format!("`{setting}`: {reason}")),
            _ => Problem::new(unit, setting, reason),
        });
    }

    /// A pod has no administrator who would make the directories that units write to on a volume.
    pub(super) fn add_volumes(&mut self, pod: &NativePod, layout: &Layout) {
        for container in &layout.containers {
            let service = layout.service(container);
            let paths = service.paths.read_write.iter();
            for written in paths.chain(&service.working_directory) {
                let path = real_path(layout, &written.path);
                let Some(volume) = pod.files.volume_at(&path) else {
                    continue;
                };
                let is_declared = self.list.iter().any(|it| it.path == path);
                let is_own = self.owned_above(&path).is_some() && path != volume.path;
                let is_whole_claim = path == volume.path && volume.sub_path.is_none();
                if !(written.optional || is_declared || is_own || is_whole_claim) {
                    let access =
                        Ownership::new(container.identity.uid, container.identity.gid, 0o750);
                    let action = Action::Directory { empty: false };
                    self.list
                        .push(PathRule::new(path, action, Origin::Declared, access));
                }
            }
        }
        for volume in &pod.files.volumes {
            if self.directory(&volume.path).is_none() {
                let above = self.owned_above(&volume.path).map(|it| it.new);
                let access = above.unwrap_or(Ownership::new(0, 0, 0o1777));
                let action = Action::Directory { empty: false };
                let path_rule = PathRule::new(&volume.path, action, Origin::Declared, access);
                self.list.push(path_rule);
            }
        }
    }
}

/// What every machine has, and the image cannot hold because a volume covers it.
fn standard(pod: &NativePod, layout: &Layout) -> Vec<PathRule> {
    let directory = |path, mode| {
        let action = Action::Directory { empty: false };
        PathRule::new(path, action, Origin::Declared, Ownership::new(0, 0, mode))
    };
    let mut path_rules = vec![
        PathRule::link("/var/run", "../run", Origin::Declared),
        PathRule::link("/var/lock", "../run/lock", Origin::Declared),
        PathRule::link("/run/systemd/journal/socket", SYSLOG, Origin::Declared),
        PathRule::link("/run/systemd/journal/dev-log", SYSLOG, Origin::Declared),
        directory("/run/lock", 0o1777),
        directory("/var/empty", 0o555),
    ];
    for container in &layout.containers {
        if !layout.service(container).credentials.is_empty() {
            // Without root, each runner makes the directory of its own credentials.
            let has_root = pod.level == Level::Baseline;
            path_rules.push(directory(
                CREDENTIALS,
                if has_root { 0o755 } else { 0o1777 },
            ));
            let own = Path::new(CREDENTIALS).join(&container.unit);
            let access = Ownership::new(container.uid, container.gid, 0o700);
            let own = PathRule::directory(own, Origin::Parent, access);
            path_rules.extend((has_root && container.uid != 0).then_some(own));
        }
        for name in &container.triggers {
            if matches!(&layout.units[name].body, Body::Timer(timer) if timer.persistent) {
                path_rules.extend(stamp(pod, container, name));
            }
        }
    }
    path_rules
}

/// The file whose date tells when a timer has last elapsed. Root makes it for the timer's container.
/// Without root each container makes its own, and all are in the group of the directory.
fn stamp(pod: &NativePod, container: &Container, timer: &str) -> Vec<PathRule> {
    let directory = |access| PathRule::directory(TIMER_STAMPS, Origin::Declared, access);
    if pod.level == Level::Restricted {
        return vec![directory(Ownership::new(0, 0, 0o777))];
    }
    let action = Action::File {
        content: String::new(),
        truncate: false,
    };
    let access = Ownership::new(container.uid, container.gid, 0o644);
    let path = format!("{TIMER_STAMPS}/stamp-{timer}");
    let mut file = PathRule::new(path, action, Origin::Declared, access);
    file.existing = access;
    vec![directory(Ownership::new(0, FS_GROUP, 0o775)), file]
}

fn home(pod: &NativePod, container: &Container) -> Option<PathRule> {
    let user = pod.users.get(&container.identity.user)?;
    let mode = u32::from_str_radix(user.home_mode.as_ref()?, 8).ok()?;
    let access = Ownership::new(user.uid, pod.gid(&user.group)?, mode);
    let path: PathBuf = user.home.components().collect();
    (path != Path::new("/var/empty")).then(|| PathRule::directory(path, Origin::Declared, access))
}

fn of_rule(pod: &NativePod, rule: Rule) -> Result<PathRule, String> {
    let number = |field: &Option<Field<String>>,
                  kind,
                  find: fn(&NativePod, &str) -> Option<u32>| {
        let Some(Field { value, only_if_new }) = field else {
            return Ok(None);
        };
        let number = find(pod, value).ok_or_else(|| format!("the pod has no {kind} `{value}`"))?;
        Ok::<_, String>(Some((number, *only_if_new)))
    };
    let fields = [
        number(&rule.user, "user", NativePod::uid)?,
        number(&rule.group, "group", NativePod::gid)?,
        rule.mode.map(|mode| (mode.value, mode.only_if_new)),
    ];
    let access = |is_new: bool| {
        let applies = |&(_, only_if_new): &(u32, bool)| is_new || !only_if_new;
        let [uid, gid, mode] = fields.map(|field| field.filter(applies).map(|it| it.0));
        Ownership {
            uid,
            gid,
            mode,
            is_masked: rule.is_masked && !is_new,
        }
    };
    let is_kernel = ["/proc", "/sys"].iter().any(|it| rule.path.starts_with(it));
    if is_kernel && matches!(rule.action, Action::Write { .. }) && !rule.may_fail {
        return Err("a container cannot change the settings of the kernel".into());
    }
    let default = match rule.action {
        Action::Directory { .. } => Ownership::new(0, 0, 0o755),
        Action::File { .. } | Action::Pipe => Ownership::new(0, 0, 0o644),
        _ => Ownership::default(),
    };
    Ok(PathRule {
        existing: access(false),
        may_fail: rule.may_fail,
        ..PathRule::new(
            &rule.path,
            rule.action.clone(),
            Origin::Declared,
            access(true).or(default),
        )
    })
}

/// The directory itself, and what leads to it.
fn of_directory(
    pod: &NativePod,
    layout: &Layout,
    container: &Container,
    directory: &Directory,
) -> Vec<PathRule> {
    let service = layout.service(container);
    let (path, root) = (directory.path(), Path::new(directory.kind.root()));
    let is_configuration = directory.kind == DirectoryKind::Configuration;
    let has_sharer = sharer(layout, container, directory).is_some();
    let is_open = has_sharer && is_open_to_all(service, directory);
    let Identity { uid, gid, .. } = container.identity;
    let access = match is_open {
        true => Ownership::new(0, 0, 0o1777),
        false => Ownership::new(uid, gid, mode_of(layout, container, directory)),
    };
    let is_in_memory = directory.kind == DirectoryKind::Runtime
        && !directory.name.contains('/')
        && (container.uid == 0 || pod.level == Level::Restricted)
        && !must_last(layout, container, directory);
    // A condition that asks for the directory must not find it before its unit has run.
    let is_late = is_in_memory || is_tested(layout, &path);
    let origin = match () {
        () if is_configuration || is_open => Origin::Declared,
        () if is_late
            && pod.files.volume_at(&path).is_none()
            && !is_private(service, directory) =>
        {
            Origin::UnitAtStart
        }
        () => Origin::Unit {
            public: is_public(layout, &path).then(|| path.clone()),
        },
    };
    let mut path_rules = vec![PathRule::directory(&path, origin.clone(), access)];
    // systemd changes no owner in /etc, and none for a unit that names no user. Where another unit has the
    // directory too, the first to start makes it.
    if is_configuration || service.user.is_none() && !service.dynamic_user || has_sharer && !is_open
    {
        path_rules[0].existing = Ownership::default();
    }
    let link_origin = Origin::Unit { public: None };
    if is_public(layout, &path) {
        let up: PathBuf = directory.name.split('/').skip(1).map(|_| "..").collect();
        let target = up.join("private").join(&directory.name);
        path_rules.push(PathRule::link(&path, target, link_origin.clone()));
        let access = Ownership::new(0, 0, 0o711);
        path_rules.push(PathRule::directory(
            root.join("private"),
            Origin::Declared,
            access,
        ));
    }
    for link in &directory.links {
        path_rules.push(PathRule::link(root.join(link), &path, link_origin.clone()));
    }
    path_rules
}

/// On a machine nobody but root gets through `private`, and a `DynamicUser=` has its directories
/// mounted. In a pod all must pass, so the directory itself keeps the others out.
pub fn mode_of(layout: &Layout, container: &Container, directory: &Directory) -> u32 {
    let mut others = layout
        .containers
        .iter()
        .filter(|it| it.name != container.name);
    let real = real_path(layout, &directory.path());
    let is_used_by_other = others.any(|other| {
        let service = layout.service(other);
        let mut bound = service.binds.iter().map(|it| real_path(layout, &it.source));
        // A path that is bound to itself keeps its place in a container.
        let mut in_place = service
            .paths
            .mounted
            .iter()
            .map(|it| real_path(layout, &it.0));
        let mut named = service.directories.iter().map(Directory::path);
        other.identity.uid != container.identity.uid
            && (bound.any(|it| it == real)
                || in_place.any(|it| it.starts_with(&real))
                || named.any(|it| it != directory.path() && it.starts_with(directory.path())))
    });
    match is_public(layout, &directory.path()) && !is_used_by_other {
        true => directory.mode & !0o077,
        false => directory.mode,
    }
}

fn is_tested(layout: &Layout, directory: &Path) -> bool {
    let mut conditions = layout.units.values().flat_map(|unit| &unit.conditions);
    conditions.any(|condition| {
        matches!(&condition.test, Test::PathExists(path) | Test::PathIsDirectory(path) if path == directory)
    })
}

fn is_private(service: &Service, directory: &Directory) -> bool {
    use DirectoryKind::{Cache, Logs, State};
    service.dynamic_user && [State, Cache, Logs].contains(&directory.kind)
}

/// The outermost directory of a `DynamicUser=` that holds the path.
fn private_directory<'a>(layout: &'a Layout, path: &Path) -> Option<&'a Directory> {
    let services = layout.containers.iter().map(|it| layout.service(it));
    let directories = services.flat_map(|service| {
        let directories = service.directories.iter();
        directories.filter(|directory| is_private(service, directory))
    });
    directories
        .filter(|directory| path.starts_with(directory.path()))
        .min_by_key(|directory| directory.name.len())
}

/// Whether the path is a link into `private`.
fn is_public(layout: &Layout, path: &Path) -> bool {
    private_directory(layout, path).is_some_and(|directory| directory.path() == path)
}

/// The path behind the links that systemd makes for a `DynamicUser=`.
pub fn real_path(layout: &Layout, path: &Path) -> PathBuf {
    let Some(directory) = private_directory(layout, path) else {
        return path.components().collect();
    };
    let root = Path::new(directory.kind.root());
    let rest = path.components().skip(root.components().count());
    root.join("private").components().chain(rest).collect()
}

/// A unit of another user that names the same directory.
fn sharer<'a>(layout: &'a Layout, container: &Container, directory: &Directory) -> Option<&'a str> {
    let other = layout.containers.iter().find(|other| {
        let mut directories = layout.service(other).directories.iter();
        other.identity.uid != container.identity.uid
            && directories.any(|it| it.path() == directory.path())
    });
    other.map(|it| it.unit.as_str())
}

/// Units that keep a runtime directory for each other, as the pools of PHP-FPM do, each put their
/// own files in it. One that is open to all serves them.
fn is_open_to_all(service: &Service, directory: &Directory) -> bool {
    directory.kind == DirectoryKind::Runtime && service.preserve == Preserve::Yes
}

/// A directory that systemd hands from another unit's user to this one's at each start, and that
/// other unit. Only root can do the same.
pub(in crate::native) fn shared_directory<'a>(
    layout: &'a Layout,
    container: &Container,
) -> Option<(PathBuf, &'a str)> {
    let service = layout.service(container);
    let directories = service.directories.iter();
    directories
        .filter(|it| it.kind != DirectoryKind::Configuration && !is_open_to_all(service, it))
        .find_map(|it| Some((it.path(), sharer(layout, container, it)?)))
}
