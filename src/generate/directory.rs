//! Replaces our own files in a directory that may also hold the user's, and touches nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Files;
use super::record::{self, Record};
use super::transaction::Transaction;
use crate::lock::DirectoryLock;

/// A directory that no other run writes to while this value lives.
pub struct Output {
    path: PathBuf,
    _lock: DirectoryLock,
}

/// What stands at the path of a file.
enum AtPath {
    Nothing,
    File(Vec<u8>),
    /// A link or a directory at this path, or something but a directory above it.
    Obstacle(PathBuf),
}

impl Output {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let lock = DirectoryLock::take(path)?;
            io::Result::Ok(Self {
                path: path.canonicalize()?,
                _lock: lock,
            })
        };
        open().with_context(|| format!("cannot use {} as the output directory", path.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes `files` our files in the directory. After an error the directory is as it was.
    pub fn replace(&self, files: &Files) -> Result<()> {
        self.prepare(files)
            .and_then(Transaction::commit)
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn prepare(&self, files: &Files) -> Result<Transaction> {
        let (names, checksums) = (self.read(record::NAMES)?, self.read(record::CHECKSUMS)?);
        let old = Record::parse(names.as_deref(), checksums.as_deref())?;
        let all: BTreeSet<_> = old
            .names()
            .chain(files.keys().map(String::as_str))
            .collect();

        // The record for the time of the change covers the old files and the new. So the next run
        // can finish one that was killed.
        let mut during = Record::of(files);
        let (mut added, mut changed, mut removed, mut edited) = (vec![], vec![], vec![], vec![]);
        for &name in &all {
            match (self.find(name)?, files.get(name)) {
                (AtPath::Nothing, Some(new)) => added.push((name, new)),
                (AtPath::Nothing | AtPath::Obstacle(_), None) => {}
                (AtPath::Obstacle(path), Some(_)) => bail!(in_the_way(&path)),
                (AtPath::File(_), _) if !old.has(name) => bail!(in_the_way(Path::new(name))),
                (AtPath::File(held), Some(new)) if held == *new => {}
                (AtPath::File(held), _) if old.was_edited(name, &held) => edited.push(name),
                (AtPath::File(held), new) => {
                    during.allow(name, &held);
                    match new {
                        Some(new) => changed.push((name, new)),
                        None => removed.push(name),
                    }
                }
            }
        }
        if !edited.is_empty() {
            bail!(were_edited(&edited));
        }

        let mut transaction = Transaction::begin(&self.path, all.iter().copied())?;
        let after = Record::of(files).files();
        let is_recorded = names.as_ref() == after.get(record::NAMES)
            && checksums.as_ref() == after.get(record::CHECKSUMS);
        if is_recorded && added.is_empty() && changed.is_empty() {
            return Ok(transaction);
        }

        for (name, contents) in during.files() {
            transaction.write(&name, &contents)?;
        }
        // In this order, a kustomization never names a file that is missing.
        for (name, contents) in added {
            transaction.create(name, contents)?;
        }
        for (name, contents) in changed {
            transaction.write(name, contents)?;
        }
        for name in removed {
            transaction.remove(name);
        }
        for (name, contents) in &after {
            transaction.write(name, contents)?;
        }
        Ok(transaction)
    }

    /// The contents of a file of the record.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.find(name)? {
            AtPath::Nothing => Ok(None),
            AtPath::File(contents) => Ok(Some(contents)),
            AtPath::Obstacle(path) => bail!(in_the_way(&path)),
        }
    }

    /// Follows no link, since what a link leads to is not ours.
    fn find(&self, name: &str) -> Result<AtPath> {
        let cannot_read = || format!("cannot read {name}");
        let mut walked = PathBuf::new();
        for part in Path::new(name) {
            walked.push(part);
            let kind = match self.path.join(&walked).symlink_metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(AtPath::Nothing),
                metadata => metadata.with_context(cannot_read)?.file_type(),
            };
            let is_last = walked == Path::new(name);
            if is_last && !kind.is_file() || !is_last && !kind.is_dir() {
                return Ok(AtPath::Obstacle(walked));
            }
        }
        let contents = fs::read(self.path.join(name)).with_context(cannot_read)?;
        Ok(AtPath::File(contents))
    }
}

fn in_the_way(path: &Path) -> String {
    format!(
        "{} is in the way, and pod-roles did not write it; move it, or choose another output",
        path.display()
    )
}

fn were_edited(names: &[&str]) -> String {
    let lines = names.iter().map(|name| {
        let place = match name.split('/').next() {
            Some("manifests") => {
                "a change to an object belongs in `fediversity.k8s.pods.<name>.patch`, in \
                 `fediversity.k8s.extraObjects`, or in a kustomization of your own in overlay/"
            }
            Some("apply.sh") => {
                "it hands its arguments to kubectl, and applies a kustomization of your own in overlay/"
            }
            Some("openbao") => {
                "a policy follows from the `secrets` of a role, and from `fediversity.k8s.openbao`"
            }
            _ => "it follows from the node, so the change belongs there",
        };
        format!("  {name} was edited: {place}\n")
    });
    format!(
        "this run would lose edits to generated files\n{}Move each edit there, delete the file, and run again",
        lines.collect::<String>()
    )
}
