//! What a unit does with a path, judged by the setting or the key under which the path stands.

use super::mentions::{Mention, UnitPart};
use crate::analysis::programs::PROGRAMS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathUse {
    /// It reads this file, and fails without it.
    Needs,
    /// It reads the files of this directory, which something else must fill.
    Browses,
    /// It keeps data there.
    Stores,
    Unknown,
}

/// Words of a key whose path holds nothing that must last or exist, or is part of a URL.
const PASSING_WORDS: [&str; 17] = [
    "log", "logs", "logfile", "pid", "pidfile", "lock", "cache", "tmp", "temp", "tmpdir", "socket",
    "sock", "url", "uri", "prefix", "exclude", "endpoint",
];
const SECRET_WORDS: [&str; 17] = [
    "secret",
    "secrets",
    "password",
    "passwd",
    "htpasswd",
    "passfile",
    "pass",
    "token",
    "key",
    "keyfile",
    "cert",
    "certificate",
    "certfile",
    "cacert",
    "credentials",
    "config",
    "conf",
];
const DATA_WORDS: [&str; 27] = [
    "data",
    "datadir",
    "dbpath",
    "dir",
    "directory",
    "folder",
    "storage",
    "store",
    "state",
    "media",
    "upload",
    "uploads",
    "backup",
    "backups",
    "dump",
    "db",
    "database",
    "home",
    "repo",
    "repository",
    "spool",
    "dest",
    "destination",
    "out",
    "output",
    "workdir",
    "archive",
];

pub fn of(mention: &Mention, path: &str) -> PathUse {
    let has = |words: &[&str]| mention.has_word(words);
    let ends_in = |words: &[&str]| mention.ends_in(words);
    match mention.source {
        UnitPart::Setting("ReadWritePaths" | "BindPaths" | "RequiresMountsFor") => PathUse::Stores,
        UnitPart::Setting(_) if mention.is_optional => PathUse::Unknown,
        UnitPart::Setting(
            "EnvironmentFile" | "LoadCredential" | "LoadCredentialEncrypted" | "AssertPathExists",
        ) => PathUse::Needs,
        UnitPart::Setting("BindReadOnlyPaths" | "ReadOnlyPaths") if is_secret(path) => {
            PathUse::Needs
        }
        UnitPart::Setting("BindReadOnlyPaths" | "ReadOnlyPaths" | "WorkingDirectory") => {
            PathUse::Browses
        }
        UnitPart::Setting(_) => PathUse::Unknown,
        _ if mention.value.contains("sqlite") => PathUse::Stores,
        _ if is_secret(path) => PathUse::Needs,
        _ if has(&PASSING_WORDS) => PathUse::Unknown,
        _ if ends_in(&["root", "alias", "documentroot"]) && !has(&DATA_WORDS) => PathUse::Browses,
        _ if has(&SECRET_WORDS) && !ends_in(&["dir", "directory", "home"]) => PathUse::Needs,
        _ if has(&DATA_WORDS) => PathUse::Stores,
        _ if ends_in(&["file", "filename"]) => PathUse::Needs,
        _ => PathUse::Unknown,
    }
}

/// Whether the path lies where people and tools put secrets.
pub fn is_secret(path: &str) -> bool {
    let mut directories = path.rsplit('/').skip(1);
    directories.any(|name| {
        ["secrets", "keys"].contains(&name) || PROGRAMS.secret_directories.contains(&name)
    }) || path.starts_with("/etc/nixos/")
}
