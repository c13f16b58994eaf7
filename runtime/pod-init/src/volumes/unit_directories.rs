//! What systemd does to a unit's directories each time that the unit starts and stops.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pod_spec::names::FS_GROUP;
use pod_spec::native::{Container, Layout, Origin, Ownership, PathRules, mode_of, must_last};
use pod_spec::{NativePod, SecretFile};
use systemd_unit::{Directory, DirectoryKind};

use super::maker::{self, Maker};
use super::squash::reach;
use super::tree;

pub fn make_directories(pod: &NativePod, layout: &Layout, container: &Container) -> Result<()> {
    let path_rules = PathRules::of(pod, layout);
    let maker = Maker {
        pod,
        path_rules: &path_rules,
        is_preparer: false,
    };
    for directory in &layout.service(container).directories {
        make(&maker, layout, container, directory)
            .with_context(|| format!("cannot make {}", directory.path().display()))?;
    }
    Ok(())
}

fn make(
    maker: &Maker,
    layout: &Layout,
    container: &Container,
    directory: &Directory,
) -> Result<()> {
    let (path, service) = (directory.path(), layout.service(container));
    let rule = maker.path_rules.of_unit(layout, directory);
    // A directory that was opened for other users stays so.
    let is_opened =
        |access: &Ownership| access.gid == Some(FS_GROUP) || access.mode == Some(0o1777);
    let opened = rule.map(|it| it.new).filter(is_opened);
    let is_owned = directory.kind != DirectoryKind::Configuration;
    let has_user = service.user.is_some() || service.dynamic_user;
    let access = opened.unwrap_or(Ownership {
        uid: (is_owned && has_user).then_some(container.identity.uid),
        gid: (is_owned && (has_user || service.group.is_some())).then_some(container.identity.gid),
        mode: Some(mode_of(layout, container, directory)),
        is_masked: false,
    });
    if reach(&path, || path.metadata()).is_err() {
        tree::make_parents(&path)?;
        maker::make_directory(&path, access)?;
    } else if is_owned {
        let real = tree::real(&path)?;
        if tree::own_uid() == 0 && opened.is_none() {
            maker.hand_over(&real, access)?;
        }
        tree::set_access(&real, &tree::status(&real)?, access)?;
    }
    for link in links(directory) {
        maker::link(&link, &path, false, false)?;
    }
    Ok(())
}

pub fn remove_runtime_directories(
    pod: &NativePod,
    layout: &Layout,
    container: &Container,
) -> Result<()> {
    let path_rules = PathRules::of(pod, layout);
    let is_ours = |path: &Path| {
        pod.files.volumes.iter().any(|it| it.path == path)
            || path_rules.binds.iter().any(|it| it.target == path)
            || path_rules
                .list
                .iter()
                .any(|it| it.origin == Origin::Secret && it.path == path)
    };
    let directories = layout.service(container).directories.iter();
    for directory in directories.filter(|it| it.kind == DirectoryKind::Runtime) {
        let path = directory.path();
        let is_shared = pod.files.volume_at(&path).is_some_and(|it| it.shared);
        if path.exists() && !is_ours(&path) && !is_shared {
            tree::empty(&path, &is_ours)?;
            if path_rules.binds.iter().any(|it| it.source == path)
                || must_last(layout, container, directory)
            {
                continue;
            }
            // What this user cannot remove, it could not make again at the next start.
            let _ = tree::remove_directory(&path);
            links(directory).for_each(|link| drop(fs::remove_file(link)));
        }
    }
    Ok(())
}

/// Whether a directory of `BindPaths=` was replaced since the container started. Its mount still
/// shows the old one.
pub fn has_stale_bind(pod: &NativePod, layout: &Layout, container: &Container) -> bool {
    if layout.service(container).binds.is_empty() {
        return false;
    }
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let binds = PathRules::of(pod, layout).binds;
    let own = || binds.iter().filter(|it| it.container == container.name);
    // A source that another mount covers cannot be compared.
    let is_hidden = |path: &Path| own().any(|it| path.starts_with(&it.target));
    own().any(|it| {
        let source = identity(&it.source).filter(|_| it.copy.is_none() && !is_hidden(&it.source));
        // The target is missing here if a container of another image has that mount.
        source
            .zip(identity(&it.target))
            .is_some_and(|(source, target)| source != target)
    })
}

fn links(directory: &Directory) -> impl Iterator<Item = PathBuf> {
    let root = Path::new(directory.kind.root());
    directory.links.iter().map(|link| root.join(link))
}

/// The file from which this container reads an `EnvironmentFile=` or a credential. systemd reads
/// those as root, so a secret that the unit's user cannot read has a copy for that user.
pub fn readable(path: &Path) -> PathBuf {
    let copy = SecretFile::copy_for(tree::own_uid(), path);
    // Any user can create a file of that name.
    let is_ours = copy
        .symlink_metadata()
        .is_ok_and(|it| it.uid() == tree::own_uid());
    if is_ours { copy } else { path.into() }
}
