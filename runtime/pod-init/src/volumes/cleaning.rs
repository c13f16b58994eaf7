//! Removes old files, as `systemd-tmpfiles --clean` does.

use std::collections::BTreeSet;
use std::fs::{self, File, FileTimes, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;
use systemd_unit::tmpfiles::{Age, Cleaning, Spares};

use super::maker::{is_safe, matching};
use super::scratch::{Keep, mount_points};

/// systemd's own rules.
pub const STANDARD: [&str; 2] = ["q /tmp 1777 root root 10d", "q /var/tmp 1777 root root 30d"];

/// Cleans the directories of the `chosen` rules, as far as this user may. The others spare theirs.
pub fn clean(rules: &[Cleaning], chosen: impl Fn(&Path) -> bool) {
    let mounts = mount_points();
    let mut seen = BTreeSet::new();
    // The first line for a path counts, as in systemd.
    let aged = rules
        .iter()
        .filter(|it| it.age.is_some() && chosen(&it.path));
    for rule in aged.filter(|it| seen.insert(&it.path)) {
        let Some(age) = &rule.age else { continue };
        let inherited = age.inherited();
        for top in matching(&rule.path) {
            let keep = |path: &Path, metadata: &Metadata| {
                let mut above = path.ancestors().skip(1).take_while(|it| *it != top);
                let is_inherited = above.any(|it| spared(rules, it).is_some());
                let age = if is_inherited { &inherited } else { age };
                let is_first_level = age.keeps_first_level && path.parent() == Some(&top);
                match spared(rules, path) {
                    Some(Spares::Tree) => Keep::Tree,
                    _ if is_ours(path) => Keep::Tree,
                    None if !is_first_level && is_old(metadata, age) => Keep::Nothing,
                    _ => Keep::Itself,
                }
            };
            if is_safe(&top).unwrap_or(false) {
                remove_below(&top, &mounts, &keep);
            }
        }
    }
}

fn spared(rules: &[Cleaning], path: &Path) -> Option<Spares> {
    let options = glob::MatchOptions {
        require_literal_separator: true,
        ..glob::MatchOptions::new()
    };
    let names = |rule: &&Cleaning| {
        let pattern = glob::Pattern::new(&rule.path.to_string_lossy());
        rule.path == path || pattern.is_ok_and(|it| it.matches_path_with(path, options))
    };
    let spares = rules.iter().filter(names).map(|it| it.spares);
    spares.max_by_key(|it| *it == Spares::Tree)
}

fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".pod-roles") || name == "lost+found"
}

/// systemd spares sockets that are in use, and files with the sticky bit.
fn is_old(metadata: &Metadata, age: &Age) -> bool {
    let is_plain = metadata.is_file() && metadata.mode() & 0o1000 == 0;
    let change = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs());
    let times = [
        ('a', metadata.accessed().ok()),
        ('b', metadata.created().ok()),
        ('c', Some(change)),
        ('m', metadata.modified().ok()),
    ];
    let counts = |letter: char| match metadata.is_dir() {
        true => age.times.contains(letter.to_ascii_uppercase()),
        false => age.times.contains(letter),
    };
    let mut times = times.iter().filter(|it| counts(it.0)).flat_map(|it| it.1);
    (is_plain || metadata.is_dir() || metadata.is_symlink())
        && (age.span.is_zero() || times.all(|it| it.elapsed().is_ok_and(|it| it > age.span)))
}

/// Each step goes through the open directory, so a link that a user puts in the place of a directory
/// leads nowhere.
pub fn remove_below(
    directory: &Path,
    mounts: &BTreeSet<PathBuf>,
    keep: &dyn Fn(&Path, &Metadata) -> Keep,
) {
    // The kernel names a mount by its real path, and a rule may name it through a link.
    let real = directory.canonicalize().unwrap_or(directory.into());
    let is_mount = |path: &Path| {
        let rest = path.strip_prefix(directory);
        rest.is_ok_and(|rest| mounts.contains(&real.join(rest)))
    };
    let keep = |path: &Path, metadata: &Metadata| match is_mount(path) {
        true => Keep::Tree,
        false => keep(path, metadata),
    };
    remove_in(directory, directory, &keep);
}

/// `reached` is the way to the directory that has the `name`.
fn remove_in(reached: &Path, name: &Path, keep: &dyn Fn(&Path, &Metadata) -> Keep) {
    let flags = (OFlags::DIRECTORY | OFlags::NOFOLLOW).bits() as i32;
    let Ok(open) = File::options().read(true).custom_flags(flags).open(reached) else {
        return;
    };
    // A program keeps a directory from being cleaned by locking it.
    let (Ok(()), Ok(before)) = (open.try_lock_shared(), open.metadata()) else {
        return;
    };
    let entries = fs::read_dir(format!("/proc/self/fd/{}", open.as_raw_fd()));
    for entry in entries.into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), name.join(entry.file_name()));
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let kept = keep(&name, &metadata);
        if kept != Keep::Tree && metadata.is_dir() {
            remove_in(&path, &name, keep);
        }
        if kept == Keep::Nothing {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
        }
    }
    // Otherwise the cleaning itself would keep the directory young.
    if let (Ok(accessed), Ok(modified)) = (before.accessed(), before.modified()) {
        let _ = open.set_times(
            FileTimes::new()
                .set_accessed(accessed)
                .set_modified(modified),
        );
    }
}
