//! What a service may do with each part of the file system.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::syntax::literal_words;
use crate::unit::{Reading, Setting};
use crate::value::boolean;
use crate::{Directory, OptionalPath, Output, Service};

const HOMES: [&str; 3] = ["/home", "/root", "/run/user"];

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum PathAccess {
    Nothing,
    Read,
    Write,
}

/// Each field is the setting of a like name.
#[derive(Clone, Debug, Default)]
pub struct PathSettings {
    pub read_write: Vec<OptionalPath>,
    read_only: Vec<OptionalPath>,
    inaccessible: Vec<OptionalPath>,
    exec: Vec<OptionalPath>,
    no_exec: Vec<OptionalPath>,
    protect_system: &'static [&'static str],
    protect_home: Option<PathAccess>,
    /// Whether `DynamicUser=` adds its limits to these.
    pub are_implied: bool,
    /// The targets of `BindPaths=`, `BindReadOnlyPaths=` and `TemporaryFileSystem=`.
    pub mounted: Vec<(PathBuf, PathAccess)>,
}

impl PathSettings {
    pub(in crate::unit) fn read(&mut self, setting: Setting) -> Reading {
        let Setting { key, value, .. } = setting;
        let list = |field| {
            let words = literal_words(value).into_iter();
            let words = words.filter_map(|it| setting.expand(&it).ok());
            let paths = words.map(|it| {
                let mut path = OptionalPath::parse(&it);
                // A `+` says that the path is one of `RootDirectory=`, which is the container's root.
                let text = path.path.to_string_lossy();
                path.path = Path::new(text.trim_start_matches('+'))
                    .components()
                    .collect();
                path
            });
            setting.extend(field, || Ok(paths.filter(|it| it.path.is_absolute())))
        };
        match key {
            "ReadWritePaths" | "ReadWriteDirectories" => list(&mut self.read_write)?,
            "ReadOnlyPaths" | "ReadOnlyDirectories" => list(&mut self.read_only)?,
            "InaccessiblePaths" | "InaccessibleDirectories" => list(&mut self.inaccessible)?,
            "ExecPaths" => list(&mut self.exec)?,
            "NoExecPaths" => list(&mut self.no_exec)?,
            "ProtectSystem" => {
                self.protect_system = match value {
                    "strict" => &["/"],
                    "full" => &["/boot", "/efi", "/etc", "/usr"],
                    _ if boolean(value) == Ok(true) => &["/boot", "/efi", "/usr"],
                    _ => &[],
                };
            }
            "ProtectHome" => {
                let hides = value == "tmpfs" || boolean(value) == Ok(true);
                self.protect_home = match value {
                    "read-only" => Some(PathAccess::Read),
                    _ => hides.then_some(PathAccess::Nothing),
                };
            }
            "TemporaryFileSystem" => {
                for word in setting.words()? {
                    self.mounted.extend(temporary_file_system(&word)?);
                }
            }
            _ => return Ok(None),
        }
        super::treatment(setting)
    }
}

/// One that is read-only only hides files. A container can write at the places of the others.
fn temporary_file_system(word: &str) -> Result<Option<(PathBuf, PathAccess)>, String> {
    let (path, options) = word.split_once(':').unwrap_or((word, ""));
    match path {
        _ if path == "/" || options.split(',').any(|option| option == "ro") => Ok(None),
        "/run" | "/tmp" | "/var/tmp" | "/dev/shm" => Ok(Some((path.into(), PathAccess::Write))),
        _ => Err(format!("a container cannot mount a file system at {path}")),
    }
}

fn plain(paths: &[OptionalPath]) -> impl Iterator<Item = PathBuf> {
    paths.iter().map(|it| it.path.clone())
}

impl Service {
    /// What the service may do at and below some paths. The innermost one decides, and `/` is among them.
    pub fn path_access(&self) -> BTreeMap<PathBuf, PathAccess> {
        use PathAccess::{Nothing, Read, Write};
        let (own, mut access) = (&self.paths, BTreeMap::new());
        let fixed =
            |paths: &[&str], level| Vec::from_iter(paths.iter().map(|it| (it.into(), level)));
        access.extend(fixed(&["/"], Write));
        let (system, home) = match own.are_implied {
            true => (&["/"][..], own.protect_home.or(Some(Read))),
            false => (own.protect_system, own.protect_home),
        };
        access.extend(fixed(system, Read));
        access.extend(plain(&own.read_only).map(|it| (it, Read)));
        match home {
            Some(level) => access.extend(fixed(&HOMES, level)),
            None if system == ["/"] => {
                for (path, level) in fixed(&HOMES, Write) {
                    access.entry(path).or_insert(level);
                }
            }
            None => {}
        }
        access.extend(own.mounted.iter().cloned());
        // A device takes writes also on a read-only mount.
        access.extend(fixed(&["/dev", "/proc", "/sys"], Write));
        if self.private_tmp {
            access.extend(fixed(&["/tmp", "/var/tmp"], Write));
        }
        // A program may open these again, as /dev/stdout.
        let outputs = self.output.iter().chain([&self.error]);
        let outputs = outputs.filter_map(Output::path).map(PathBuf::from);
        let directories = self.directories.iter().map(Directory::path);
        let written = directories.chain(plain(&own.read_write)).chain(outputs);
        access.extend(written.map(|it| (it, Write)));
        // A unit hides the directory of its own root inside that root. Here it is a plain directory.
        let is_root = |path: &Path| {
            self.own_root
                .iter()
                .any(|it| Path::new(it).starts_with(path))
        };
        let hidden = plain(&own.inaccessible).filter(|it| !is_root(it));
        access.extend(hidden.map(|it| (it, Nothing)));
        access
    }

    /// The same for whether it may start the programs there.
    pub fn execution(&self) -> BTreeMap<PathBuf, bool> {
        let denied = plain(&self.paths.no_exec).map(|it| (it, false));
        let allowed = plain(&self.paths.exec).map(|it| (it, true));
        [("/".into(), true)]
            .into_iter()
            .chain(denied)
            .chain(allowed)
            .collect()
    }
}
