//! Replaces our own files in a directory that may also hold the user's.
//!
//! Each entry at the top of the directory is built aside, with links to the user's files in it,
//! and then exchanged with the old one in one step. A record lists the files that are ours.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::Files;

const RECORD: &str = ".pod-roles-files.json";
const STAGE: &str = ".pod-roles-stage";

/// A directory that no other run writes to while this value lives.
pub struct Output {
    path: PathBuf,
    /// The directories that this run made, innermost first.
    created: Vec<PathBuf>,
    _lock: File,
}

impl Output {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let path = std::path::absolute(path)?;
            let missing = path.ancestors().take_while(|directory| !directory.exists());
            let created = missing.map(Path::to_owned).collect();
            fs::create_dir_all(&path)?;
            let lock = File::open(&path)?;
            lock.lock()?;
            io::Result::Ok(Self {
                path: path.canonicalize()?,
                created,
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
        let stage = self.path.join(STAGE);
        // A run that was killed leaves its stage. It holds copies and links only.
        remove_stage(&stage)?;
        let outcome = self.stage(files, &stage).and_then(|steps| commit(&steps));
        let removed = remove_stage(&stage);
        outcome
            .and(removed)
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// Builds the new entries, and returns the pairs of paths to exchange, in order.
    fn stage(&self, files: &Files, stage: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
        let record = self.path.join(RECORD);
        let ours: BTreeSet<String> = match fs::read(&record) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeSet::new(),
            read => {
                serde_json::from_slice(&read?).with_context(|| format!("{RECORD} is damaged"))?
            }
        };
        let new = stage.join("new");
        for (name, contents) in files {
            write(&new.join(name), contents)?;
        }

        let all: BTreeSet<_> = ours.iter().chain(files.keys()).collect();
        let entries: BTreeSet<_> = (all.iter())
            .filter_map(|name| name.split('/').next())
            .filter(|entry| !matches!(*entry, "" | "." | ".."))
            .collect();
        for entry in &entries {
            self.keep_foreign(Path::new(entry), &ours, &new)?;
        }

        // Between the exchanges, the record covers the old files and the new.
        let (during, after) = (stage.join("during"), stage.join("after"));
        write(&during, &serde_json::to_vec_pretty(&all)?)?;
        write(
            &after,
            &serde_json::to_vec_pretty(&Vec::from_iter(files.keys()))?,
        )?;
        let mut steps = vec![(during, record.clone())];
        steps.extend(
            entries
                .iter()
                .map(|entry| (new.join(entry), self.path.join(entry))),
        );
        steps.push((after, record));
        Ok(steps)
    }

    /// Links what we did not write at or below `name` into the tree `new`.
    fn keep_foreign(&self, name: &Path, ours: &BTreeSet<String>, new: &Path) -> Result<()> {
        let (old, kept) = (self.path.join(name), new.join(name));
        let kind = match old.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            metadata => metadata?.file_type(),
        };
        if kind.is_dir() && !kept.is_file() {
            let children = fs::read_dir(&old)?.collect::<io::Result<Vec<_>>>()?;
            if children.is_empty() {
                fs::create_dir_all(&kept)?;
            }
            for child in children {
                self.keep_foreign(&name.join(child.file_name()), ours, new)?;
            }
        } else if !(kind.is_file() && name.to_str().is_some_and(|name| ours.contains(name))) {
            if kept.exists() {
                bail!(
                    "{} is in the way, and pod-roles did not write it; move it, or choose another output",
                    name.display()
                );
            }
            fs::create_dir_all(kept.parent().unwrap_or(new))?;
            fs::hard_link(&old, &kept)
                .with_context(|| format!("cannot keep {}", name.display()))?;
        }
        Ok(())
    }
}

impl Drop for Output {
    /// A failed first run leaves no directory. One that holds anything stays.
    fn drop(&mut self) {
        let _ = self.created.iter().try_for_each(fs::remove_dir);
    }
}

fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::create_new(path)?;
    file.write_all(contents)?;
    file.sync_data()
}

fn remove_stage(stage: &Path) -> Result<()> {
    match fs::remove_dir_all(stage) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", stage.display()))
        }
        _ => Ok(()),
    }
}

fn commit(steps: &[(PathBuf, PathBuf)]) -> Result<()> {
    for (done, (staged, live)) in steps.iter().enumerate() {
        if let Err(error) = exchange(staged, live) {
            for (staged, live) in steps[..done].iter().rev() {
                exchange(staged, live).context("cannot restore the earlier output")?;
            }
            return Err(error).with_context(|| format!("cannot replace {}", live.display()));
        }
    }
    Ok(())
}

/// Exchanges two entries, of which either may be absent. Doing it twice undoes it.
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    match (a.symlink_metadata().is_ok(), b.symlink_metadata().is_ok()) {
        (true, true) => Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?),
        (true, false) => fs::rename(a, b),
        (false, true) => fs::rename(b, a),
        (false, false) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_exchange_undoes_the_earlier_ones() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for name in ["staged", "live", "added", "last"] {
            fs::write(at(name), name).unwrap();
        }
        let steps = [
            (at("staged"), at("live")),
            (at("added"), at("new")),
            (at("last"), at("no/such/directory")),
        ];
        assert!(commit(&steps).is_err());
        assert_eq!(fs::read_to_string(at("live")).unwrap(), "live");
        assert!(!at("new").exists());
    }
}
