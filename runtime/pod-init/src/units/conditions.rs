//! Whether the conditions and assertions of a unit hold.
//!
//! systemd tests them as root, but a container may run as the unit's user. A path that this user may
//! not look at is neither there nor missing, so a unit whose start depends on it fails.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::{AtFlags, CWD, StatVfsMountFlags, StatxAttributes, StatxFlags, statvfs, statx};
use systemd_unit::{Condition, Test, Unit};

use super::table::Outcome;
use crate::log::say;

/// In this order, the least of several is that all hold, and the greatest that one does.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Answer {
    No,
    Unknown,
    Yes,
}

/// `None` lets the unit start. Else the reason is in the log.
pub fn refusal(unit: &Unit) -> Option<Outcome> {
    for (are_assertions, outcome, verb) in [
        (false, Outcome::Skipped, "is skipped"),
        (true, Outcome::Assertion, "cannot start"),
    ] {
        let conditions = unit.conditions.iter();
        let (alternatives, required): (Vec<_>, Vec<_>) = conditions
            .filter(|it| it.is_assertion == are_assertions)
            .map(|it| (answer(it), it))
            .partition(|it| it.1.is_alternative);
        let best = alternatives.into_iter().rev().max_by_key(|it| it.0);
        let name = &unit.name;
        match required.into_iter().chain(best).min_by_key(|it| it.0) {
            Some((Answer::No, Condition { text, .. })) => {
                say(format_args!("{name} {verb}, since {text} does not hold"));
                return Some(outcome);
            }
            Some((Answer::Unknown, Condition { text, .. })) => {
                say(format_args!(
                    "{name} cannot start, since its user may not look at the path of {text}"
                ));
                return Some(Outcome::Assertion);
            }
            _ => {}
        }
    }
    None
}

fn answer(condition: &Condition) -> Answer {
    match passes(&condition.test) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Answer::Unknown,
        passed if passed.as_ref().is_ok_and(|it| *it) != condition.is_negated => Answer::Yes,
        _ => Answer::No,
    }
}

fn passes(test: &Test) -> io::Result<bool> {
    Ok(match test {
        Test::PathExists(path) => path.try_exists()?,
        Test::PathExistsGlob(pattern) => has_match(pattern) || !all_matches(pattern)?.is_empty(),
        Test::PathIsDirectory(path) => path.metadata()?.is_dir(),
        Test::PathIsSymbolicLink(path) => path.symlink_metadata()?.is_symlink(),
        Test::PathIsMountPoint(path) => statx(CWD, path, AtFlags::empty(), StatxFlags::empty())?
            .stx_attributes
            .contains(StatxAttributes::MOUNT_ROOT),
        Test::PathIsReadWrite(path) => !statvfs(path)?.f_flag.contains(StatVfsMountFlags::RDONLY),
        Test::DirectoryNotEmpty(path) => fs::read_dir(path).map(|_| has_entries(path))?,
        Test::FileNotEmpty(path) => path.metadata().map(|it| it.is_file() && it.len() > 0)?,
        Test::FileIsExecutable(path) => {
            let file = path.metadata()?;
            file.is_file() && file.mode() & 0o111 != 0
        }
        Test::Environment(text) => match text.split_once('=') {
            Some((name, value)) => env::var_os(name).is_some_and(|it| it == value),
            None => env::var_os(text).is_some(),
        },
        Test::Known(answer) => *answer,
    })
}

/// The paths that match a pattern of the shell, in order, as far as this user sees them.
pub fn matches(pattern: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options);
    paths.into_iter().flatten().flatten()
}

/// As [`matches`], but it fails if a directory on the way is closed to this user.
pub fn all_matches(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    for (parent, child) in pattern.ancestors().skip(1).zip(pattern.ancestors()) {
        let name = child.file_name().unwrap_or_default();
        let is_pattern = name.to_string_lossy().contains(['*', '?', '[']);
        for directory in matches(parent) {
            let error = match is_pattern {
                true => fs::read_dir(directory).err(),
                false => directory.join(name).metadata().err(),
            };
            if let Some(error) = error.filter(|it| it.kind() == ErrorKind::PermissionDenied) {
                return Err(error);
            }
        }
    }
    Ok(matches(pattern).collect())
}

pub fn has_match(pattern: &Path) -> bool {
    matches(pattern).next().is_some()
}

/// systemd does not count hidden files and backups.
pub fn has_entries(directory: &Path) -> bool {
    let mut entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        !name.starts_with('.') && !name.ends_with('~') && name != "lost+found"
    })
}
