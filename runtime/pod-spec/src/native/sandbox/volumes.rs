//! Which volumes a container mounts, which of them only to read, and which directories it covers.

use std::path::{Path, PathBuf};

use systemd_unit::tmpfiles::Action;
use systemd_unit::{Address, Body, CredentialSource, Input, Output, PathAccess};

use super::access_at;
use crate::Volume;
use crate::names::FS_GROUP;
use crate::native::{Container, Layout, Level, NativePod, Origin, PathRules, real_path};

pub struct VolumeAccess<'a> {
    pub pod: &'a NativePod,
    pub layout: &'a Layout,
    pub path_rules: &'a PathRules,
    pub container: &'a Container,
}

impl VolumeAccess<'_> {
    /// The most that the container's unit, or `pod-init` for it, may do on the volume.
    pub fn to(&self, volume: &Volume) -> PathAccess {
        // A volume is mounted at a directory of the one that holds it.
        let volumes = self.pod.files.volumes.iter();
        let inner = volumes.filter(|it| it.path.starts_with(&volume.path));
        let levels = inner.map(|it| self.of_unit(&it.path).max(self.of_runner(&it.path)));
        levels.max().unwrap_or(PathAccess::Write)
    }

    /// The directories to cover with a mount, each with what is left of the unit's rights. Landlock
    /// cannot close one where the unit may add siblings. Only root has made them all in time.
    pub fn covers(&self) -> Vec<(PathBuf, PathAccess)> {
        let access = self.layout.service(self.container).path_access();
        let cover = |written: &PathBuf| {
            let path = self.resolve(written);
            let rule = self.path_rules.directory(&path)?;
            let is_mounted = self.path_rules.is_mount_point(self.pod, &path)
                || self.pod.files.volumes.iter().any(|it| it.path == path);
            let level = self.of_unit(&path).max(self.of_runner(&path));
            let around = access_at(&access, written.parent()?);
            // A volume that is read-only or left out needs no cover.
            let volume = self.pod.files.volume_at(&path);
            let around = volume.map_or(around, |it| self.to(it).min(around));
            let is_needed = access[written] <= level && level < around && !is_mounted;
            (is_needed && rule.origin != Origin::UnitAtStart).then_some((path, level))
        };
        let paths = access.keys().filter(|_| self.pod.level == Level::Baseline);
        paths.filter_map(cover).collect()
    }

    fn of_unit(&self, top: &Path) -> PathAccess {
        let service = self.layout.service(self.container);
        if service.all_commands().any(|it| !it.is_sandboxed) {
            return PathAccess::Write;
        }
        if self.is_closed_by_mode(top) {
            return PathAccess::Nothing;
        }
        let access = service.path_access().into_iter();
        let access = access
            .map(|(path, level)| (self.resolve(&path), level))
            .collect();
        let at_top = access_at(&access, top);
        let below = access.into_iter().filter(|it| it.0.starts_with(top));
        below.map(|it| it.1).fold(at_top, PathAccess::max)
    }

    /// Whether the volume lies in another unit's directory, to which each start gives a mode that
    /// keeps this user out.
    fn is_closed_by_mode(&self, top: &Path) -> bool {
        let Container { uid, identity, .. } = self.container;
        let rules = top
            .ancestors()
            .filter_map(|it| self.path_rules.directory(it));
        let mut rules = rules.filter(|it| matches!(it.origin, Origin::Unit { .. }));
        let is_member = |gid| gid == FS_GROUP || identity.groups.contains(&gid);
        let is_plain = *uid != 0 && !self.container.allows_setuid;
        is_plain
            && rules.any(|rule| {
                let access = rule.existing;
                let bits = if access.gid.is_none_or(is_member) {
                    0o011
                } else {
                    0o001
                };
                access.uid.unwrap_or(rule.maker) != *uid
                    && access.mode.is_some_and(|mode| mode & bits == 0)
            })
    }

    /// systemd does these things outside the sandbox.
    fn of_runner(&self, top: &Path) -> PathAccess {
        let service = self.layout.service(self.container);
        let mut read: Vec<&Path> =
            Vec::from_iter(service.environment_files.iter().map(|it| &*it.path));
        for credential in &service.credentials {
            if let CredentialSource::File(path) = &credential.source {
                read.push(path);
            }
        }
        if let Some(Input::File(path)) = &service.input {
            read.push(path);
        }
        read.extend(service.working_directory.iter().map(|it| &*it.path));
        let units = self.container.units().map(|it| &self.layout.units[it]);
        read.extend(
            units
                .flat_map(|it| &it.conditions)
                .filter_map(|it| it.test.path()),
        );
        let mut written = self.layout.written_by_runner(self.container);
        written.extend(service.pid_file.as_deref());
        written.extend(
            service
                .binds
                .iter()
                .flat_map(|it| [&*it.source, &it.target]),
        );
        let rotations = self.pod.rotations.get(&self.container.unit).into_iter();
        written.extend(rotations.flatten().map(|it| &*it.directory));
        let is_on_it = |path: &&Path| self.resolve(path).starts_with(top);
        // Without root, any container of a user may be the one that applies that user's path rules.
        let mut rules = self.path_rules.list.iter();
        let applies_rules = self.pod.level == Level::Restricted
            && rules.any(|it| it.maker == self.container.uid && it.path.starts_with(top));
        match () {
            () if applies_rules || written.iter().any(is_on_it) => PathAccess::Write,
            () if read.iter().any(is_on_it) => PathAccess::Read,
            () => PathAccess::Nothing,
        }
    }

    /// The path behind the links that systemd and tmpfiles make.
    fn resolve(&self, path: &Path) -> PathBuf {
        let path = real_path(self.layout, path);
        let behind = self
            .path_rules
            .list
            .iter()
            .find_map(|rule| match &rule.action {
                Action::Link { target, .. } if target.is_absolute() => {
                    Some(target.join(path.strip_prefix(&rule.path).ok()?))
                }
                _ => None,
            });
        behind.map_or(path, |it| real_path(self.layout, &it))
    }
}

impl Layout {
    /// What the runner may create for the container's units: their output, sockets and watched paths.
    pub(in crate::native) fn written_by_runner(&self, container: &Container) -> Vec<&Path> {
        let service = self.service(container);
        let outputs = service.output.iter().chain([&service.error]);
        let mut paths: Vec<_> = outputs.filter_map(Output::path).collect();
        for trigger in &container.triggers {
            match &self.units[trigger].body {
                Body::Path(watch) => paths.extend(watch.paths.iter().map(|it| &*it.1)),
                Body::Socket(socket) => {
                    paths.extend(socket.symlinks.iter().map(Path::new));
                    paths.extend(socket.listeners.iter().filter_map(|it| match &it.1 {
                        Address::Path(path) => Some(Path::new(path)),
                        _ => None,
                    }));
                }
                _ => {}
            }
        }
        paths
    }
}
