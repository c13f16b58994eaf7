//! Where the secrets of a native pod lie, and who writes them.

use std::path::{Path, PathBuf};

use systemd_unit::CredentialSource;
use systemd_unit::tmpfiles::Action;

use super::declared::real_path;
use super::{Origin, Ownership, PathRule, PathRules};
use crate::SecretFile;
use crate::native::{Container, Identity, Layout, Level, NativePod, Problem};

/// A file in memory that holds the value of a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct SecretCopy {
    pub secret: SecretFile,
    pub file: PathBuf,
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    /// The user and group of the container that writes it, which is called its keeper.
    pub keeper: (u32, u32),
}

impl PathRules {
    pub(super) fn add_secrets(&mut self, pod: &NativePod, layout: &Layout) {
        for secret in &pod.files.secrets {
            let (Some(uid), Some(gid)) = (pod.uid(&secret.owner), pod.gid(&secret.group)) else {
                let (path, owner, group) = (secret.path.display(), &secret.owner, &secret.group);
                let reason = format!("the pod has no `{owner}:{group}` to own {path}");
                let unit = layout.containers.first().map_or("", |it| &it.unit);
                self.problems.push(Problem::new(unit, "User", reason));
                continue;
            };
            let readers = layout.containers.iter();
            let readers: Vec<_> = readers
                .filter(|it| reads_as_root(layout, it, &secret.path))
                .collect();
            let ids = match pod.level {
                Level::Baseline => Some((uid, gid)),
                Level::Restricted => without_root(pod, layout, secret, (uid, gid), &readers),
            };
            let Some((uid, gid)) = ids else { continue };
            let copy = |file, uid, gid, mode| SecretCopy {
                secret: secret.clone(),
                file,
                uid,
                gid,
                mode,
                keeper: match pod.level {
                    Level::Baseline => (0, 0),
                    Level::Restricted => (uid, gid),
                },
            };
            let file = self.file_of(pod, layout, secret);
            if (uid, gid) != (0, 0) {
                self.let_pass(&secret.path);
            }
            self.secrets.push(copy(file, uid, gid, secret.mode));
            for Container { identity, .. } in readers {
                let file = SecretFile::copy_for(identity.uid, &secret.path);
                if !can_read(identity, uid, gid, secret.mode)
                    && self.secrets.iter().all(|it| it.file != file)
                {
                    self.secrets
                        .push(copy(file, identity.uid, identity.gid, 0o400));
                }
            }
        }
    }

    /// NixOS closes directories such as `/run/keys`, and the owner of a secret must get through them.
    /// Nobody gains the right to list one.
    fn let_pass(&mut self, secret: &Path) {
        for rule in &mut self.list {
            let is_above = rule.path.starts_with("/run") && secret.starts_with(&rule.path);
            if is_above && rule.path != secret && rule.new.or(rule.existing).uid == Some(0) {
                for access in [&mut rule.new, &mut rule.existing] {
                    access.mode = access.mode.map(|mode| mode | 0o001);
                }
            }
        }
    }

    /// The secret's own path, if that is in memory and no unit can remove it. Otherwise that path
    /// is a link, which the image holds if nothing is mounted there.
    fn file_of(&mut self, pod: &NativePod, layout: &Layout, secret: &SecretFile) -> PathBuf {
        let path = real_path(layout, &secret.path);
        let is_declared = |it: &Path| self.directory(it).is_some();
        let is_on_volume = pod.files.volume_at(&path).is_some();
        if path.starts_with("/run") && !is_on_volume && !path.ancestors().any(is_declared) {
            return path;
        }
        if self.is_writable(pod, &path) {
            self.list.retain(|it| it.path != path);
            let action = Action::Link {
                target: secret.in_memory(),
                replace: true,
            };
            self.list.push(PathRule::new(
                path,
                action,
                Origin::Secret,
                Ownership::default(),
            ));
        }
        secret.in_memory()
    }
}

/// systemd reads these files as root, and hands their contents to the unit.
fn reads_as_root(layout: &Layout, container: &Container, path: &Path) -> bool {
    let service = layout.service(container);
    let mut sources = service.credentials.iter().map(|it| &it.source);
    service.environment_files.iter().any(|it| it.path == path)
        || sources.any(|source| matches!(source, CredentialSource::File(file) if file == path))
}

fn can_read(identity: &Identity, uid: u32, gid: u32, mode: u32) -> bool {
    match () {
        () if identity.uid == 0 => true,
        () if identity.uid == uid => mode & 0o400 != 0,
        () if identity.groups.contains(&gid) => mode & 0o040 != 0,
        () => mode & 0o004 != 0,
    }
}

/// The owner and group of a secret in a pod without root. A user who could read a secret of root,
/// or whose unit names it, stands in. With no such user, nothing can miss the file.
fn without_root(
    pod: &NativePod,
    layout: &Layout,
    secret: &SecretFile,
    (uid, gid): (u32, u32),
    readers: &[&Container],
) -> Option<(u32, u32)> {
    let containers = || layout.containers.iter();
    let names_it = |container: &&Container| {
        let text = pod.units.get(&container.unit).map(|unit| &unit.text);
        text.is_some_and(|text| text.contains(&*secret.path.to_string_lossy()))
    };
    let owner = match uid {
        0 => {
            containers()
                .find(|it| can_read(&it.identity, uid, gid, secret.mode))
                .or(readers.first().copied())
                .or(containers().find(names_it))?
                .identity
                .uid
        }
        _ => uid,
    };
    let own_group = containers().find(|it| it.identity.uid == owner);
    let own_group = own_group.map_or(owner, |it| it.identity.gid);
    Some((owner, if gid == 0 { own_group } else { gid }))
}
