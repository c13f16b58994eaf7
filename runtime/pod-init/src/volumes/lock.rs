//! The locks that keep a pod off a volume while its predecessor still runs.
//!
//! A pod that boots NixOS holds an exclusive `flock`. A native pod has no process that outlives all
//! others, so each of its containers holds a shared one, and the file holds the name of the pod to
//! which the sharers belong. A second file, the gate, makes it one step to look and to lock.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pod_spec::Files;
use pod_spec::names::{MARKS, STATE};
use rustix::fs::Mode;

use super::squash::reach;
use super::tree::At;
use super::{fence, swap};

/// Every user of the pod takes the lock.
const MODE: u32 = 0o666;

/// The directories that hold a lock, the main volume first.
pub fn directories(files: &Files) -> impl Iterator<Item = PathBuf> {
    let claims = files.volumes.iter().filter(|it| it.is_locked());
    let state = files.state.then(|| STATE.into());
    state.into_iter().chain(claims.map(|it| it.claim()))
}

/// Waits until no other pod holds any of the volumes. They are ours while the result lives.
pub fn join(files: &Files) -> Result<Vec<File>> {
    let join_one = |directory: PathBuf| {
        let (name, shown) = (pod_name()?, directory.display());
        let what = format!("the previous pod to release {shown}");
        let lock = super::wait_for(&what, || try_join(&fence::lock_file(&directory), &name));
        lock.with_context(|| {
            format!("cannot lock {shown}. Its storage must support flock, and honour fsGroup or let every user write to its top directory")
        })
    };
    directories(files).map(join_one).collect()
}

fn try_join(path: &Path, name: &str) -> Result<Option<File>> {
    let gate = open(&path.with_extension("gate")).at(path)?;
    gate.lock().at(path)?;
    let file = open(path).at(path)?;
    if succeeded(file.try_lock()).at(path)? {
        swap::recover(path.parent().unwrap_or(path))?;
        file.write_all_at(name.as_bytes(), 0).at(path)?;
        // A pod on another host must find the name as soon as it gets through the gate.
        file.sync_data().at(path)?;
    } else if fs::read(path).at(path)? != name.as_bytes() {
        return Ok(None);
    }
    Ok(succeeded(file.try_lock_shared()).at(path)?.then_some(file))
}

pub fn succeeded(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Opens a file that all users of the pod can write, and makes it if it is missing.
pub fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).mode(MODE);
    let umask = rustix::process::umask(Mode::empty());
    // In a sticky directory, the kernel refuses to "create" a file that another user has made.
    let file = reach(path, || match options.clone().create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(path),
        outcome => outcome,
    });
    rustix::process::umask(umask);
    let file = file?;
    if file.metadata()?.mode() & MODE != MODE {
        // Only its owner or root can open it up, and some shares have one mode for all files.
        let _ = reach(path, || file.set_permissions(Permissions::from_mode(MODE)));
    }
    Ok(file)
}

/// A random name of fixed length. The first container to ask chooses it for the pod.
fn pod_name() -> Result<String> {
    let link = Path::new(MARKS).join("pod");
    let choose = || {
        fs::create_dir_all(MARKS)?;
        let name = fs::read_to_string("/proc/sys/kernel/random/uuid")?;
        match symlink(name.trim(), &link) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok(fs::read_link(&link)?.display().to_string()),
        }
    };
    choose().with_context(|| format!("cannot make {}", link.display()))
}

#[cfg(test)]
mod tests;
