//! Whether the conditions and assertions of a unit hold.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fs};

use rustix::fs::{AtFlags, CWD, StatVfsMountFlags, StatxAttributes, StatxFlags, statvfs, statx};
use systemd_unit::{Condition, Test, Unit};

use super::table::Outcome;
use crate::log::say;

/// `None` lets the unit start. Else the reason is in the log.
pub fn refusal(unit: &Unit) -> Option<Outcome> {
    for (are_assertions, outcome, verb) in [
        (false, Outcome::Skipped, "is skipped"),
        (true, Outcome::Assertion, "cannot start"),
    ] {
        let conditions = unit.conditions.iter();
        let (alternatives, required): (Vec<_>, Vec<_>) = conditions
            .filter(|it| it.is_assertion == are_assertions)
            .partition(|it| it.is_alternative);
        let has_alternative = alternatives.iter().any(|it| holds(it));
        let unmet = required.iter().find(|it| !holds(it));
        if let Some(unmet) = unmet.or(alternatives.first().filter(|_| !has_alternative)) {
            let (name, text) = (&unit.name, &unmet.text);
            say(format_args!("{name} {verb}, since {text} does not hold"));
            return Some(outcome);
        }
    }
    None
}

fn holds(condition: &Condition) -> bool {
    let file = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file);
    let is_true = match &condition.test {
        Test::PathExists(path) => path.exists(),
        Test::PathExistsGlob(pattern) => has_match(pattern),
        Test::PathIsDirectory(path) => path.is_dir(),
        Test::PathIsSymbolicLink(path) => path.is_symlink(),
        Test::PathIsMountPoint(path) => statx(CWD, path, AtFlags::empty(), StatxFlags::empty())
            .is_ok_and(|it| it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)),
        Test::PathIsReadWrite(path) => {
            statvfs(path).is_ok_and(|it| !it.f_flag.contains(StatVfsMountFlags::RDONLY))
        }
        Test::DirectoryNotEmpty(path) => has_entries(path),
        Test::FileNotEmpty(path) => file(path).is_some_and(|it| it.len() > 0),
        Test::FileIsExecutable(path) => file(path).is_some_and(|it| it.mode() & 0o111 != 0),
        Test::Environment(text) => match text.split_once('=') {
            Some((name, value)) => env::var_os(name).is_some_and(|it| it == value),
            None => env::var_os(text).is_some(),
        },
        Test::Known(answer) => *answer,
    };
    is_true != condition.is_negated
}

/// The paths that match a pattern of the shell, in order.
pub fn matches(pattern: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options);
    paths.into_iter().flatten().flatten()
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
