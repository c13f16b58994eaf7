//! The entries of an image outside the store.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::tarball::{Ownership, Tarball, cannot_add};

/// The entries by path, each with its parent directories, and with `/tmp`.
#[derive(Deserialize)]
#[serde(try_from = "Vec<Given>")]
pub struct Contents(BTreeMap<PathBuf, ImageEntry>);

enum ImageEntry {
    Directory(Ownership),
    File(Ownership, Vec<u8>),
    Symlink(PathBuf),
}

/// An entry as the user writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Given {
    path: PathBuf,
    #[serde(default)]
    directory: bool,
    text: Option<String>,
    /// A file on this machine whose bytes the entry gets.
    copy: Option<PathBuf>,
    symlink: Option<PathBuf>,
    mode: Option<String>,
    #[serde(default)]
    uid: u32,
    #[serde(default)]
    gid: u32,
}

impl Given {
    fn entry(&self) -> Result<ImageEntry> {
        let plain = |part| matches!(part, Component::Normal(_));
        ensure!(
            self.path.is_absolute()
                && self.path.parent().is_some()
                && self.path.components().skip(1).all(plain),
            "the path must be absolute, below `/`, and free of `..`"
        );
        let access = |default| -> Result<Ownership> {
            let mode = self.mode.as_deref().unwrap_or(default);
            let bits = u32::from_str_radix(mode, 8).ok().filter(|&m| m <= 0o7777);
            Ok(Ownership {
                mode: bits.with_context(|| format!("the mode `{mode}` is not one like `0755`"))?,
                uid: self.uid,
                gid: self.gid,
            })
        };
        let Self {
            text,
            copy,
            symlink,
            ..
        } = self;
        Ok(match (self.directory, text, copy, symlink) {
            (true, None, None, None) => ImageEntry::Directory(access("0755")?),
            (false, Some(text), None, None) => {
                ImageEntry::File(access("0644")?, text.clone().into())
            }
            (false, None, Some(source), None) => {
                ImageEntry::File(access("0644")?, fs::read(source)?)
            }
            (false, None, None, Some(target)) if *target != PathBuf::new() => {
                ImageEntry::Symlink(target.clone())
            }
            _ => bail!("give it exactly one of `directory`, `text`, `copy` and `symlink`"),
        })
    }
}

impl Default for Contents {
    fn default() -> Self {
        Self(
            [(
                "/tmp".into(),
                ImageEntry::Directory(Ownership::root(0o1777)),
            )]
            .into(),
        )
    }
}

impl TryFrom<Vec<Given>> for Contents {
    type Error = String;

    fn try_from(given: Vec<Given>) -> Result<Self, String> {
        Self::new(&given).map_err(|error| format!("{error:#}"))
    }
}

impl Contents {
    fn new(given: &[Given]) -> Result<Self> {
        let mut explicit = BTreeMap::new();
        for item in given {
            let entry = item.entry().with_context(|| cannot_add(&item.path))?;
            let earlier = explicit.insert(item.path.components().collect(), entry);
            ensure!(earlier.is_none(), "{} is given twice", item.path.display());
        }
        let Self(mut entries) = Self::default();
        entries.extend(explicit);
        for Given { path, .. } in given {
            for parent in path.ancestors().skip(1).filter(|p| p.parent().is_some()) {
                let implied = ImageEntry::Directory(Ownership::root(0o755));
                let entry = entries.entry(parent.components().collect());
                ensure!(
                    matches!(entry.or_insert(implied), ImageEntry::Directory(_)),
                    "{}: {} is not a directory",
                    cannot_add(path),
                    parent.display()
                );
            }
        }
        Ok(Self(entries))
    }

    /// The bytes of each file below `directory`. A link is read on this machine.
    pub fn files_below(&self, directory: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut files = Vec::new();
        for (path, entry) in &self.0 {
            let bytes = match entry {
                _ if !path.starts_with(directory) => continue,
                ImageEntry::Directory(_) => continue,
                ImageEntry::File(_, bytes) => bytes.clone(),
                ImageEntry::Symlink(target) => {
                    fs::read(target).with_context(|| cannot_add(path))?
                }
            };
            files.push((path.clone(), bytes));
        }
        Ok(files)
    }

    /// Adds a file in a directory that the image has, or replaces it.
    pub fn put_file(&mut self, path: &Path, bytes: Vec<u8>) {
        self.0
            .insert(path.into(), ImageEntry::File(Ownership::root(0o644), bytes));
    }

    /// Adds a link, and the directories above it that are not among the entries.
    pub fn put_symlink(&mut self, path: &Path, target: &Path) {
        for parent in path.ancestors().skip(1).filter(|it| it.parent().is_some()) {
            let implied = ImageEntry::Directory(Ownership::root(0o755));
            self.0.entry(parent.into()).or_insert(implied);
        }
        self.0
            .insert(path.into(), ImageEntry::Symlink(target.into()));
    }

    pub fn write(&self, tarball: &mut Tarball<impl Write>) -> Result<()> {
        self.0.iter().try_for_each(|(path, entry)| {
            match entry {
                ImageEntry::Directory(access) => tarball.directory(path, *access),
                ImageEntry::File(access, bytes) => tarball.bytes(path, *access, bytes),
                ImageEntry::Symlink(target) => tarball.symlink(path, target),
            }
            .with_context(|| cannot_add(path))
        })
    }
}
