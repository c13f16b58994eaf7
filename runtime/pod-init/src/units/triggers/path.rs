//! When a path unit fires, as `systemd.path(5)` has it.

use std::fs::DirBuilder;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use systemd_unit::{PathChange, PathWatch};

use crate::units::conditions::{has_entries, has_match};

pub struct Watcher<'a> {
    unit: &'a PathWatch,
    inotify: OwnedFd,
    /// For each path, its watch. A path that does not exist has none.
    watches: Vec<Option<i32>>,
    /// The path for which it has last fired.
    pub cause: Option<&'a Path>,
}

impl<'a> Watcher<'a> {
    pub fn new(unit: &'a PathWatch) -> Result<Self> {
        for (change, path) in unit.paths.iter().filter(|_| unit.make_directory) {
            if !matches!(change, PathChange::Exists | PathChange::ExistsGlob) {
                let mode = unit.directory_mode.unwrap_or(0o755);
                let made = DirBuilder::new().recursive(true).mode(mode).create(path);
                made.with_context(|| format!("cannot make {}", path.display()))?;
            }
        }
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        let mut watcher = Self {
            unit,
            inotify: inotify.context("cannot watch files")?,
            watches: Vec::new(),
            cause: None,
        };
        watcher.watch();
        Ok(watcher)
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }

    /// Watches each path, and the directories above it for its coming and going.
    fn watch(&mut self) {
        let coming = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::ATTRIB;
        let going = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
        let changed = WatchFlags::CLOSE_WRITE | WatchFlags::DELETE | WatchFlags::MOVED_FROM;
        let add = |path: &Path, flags| {
            inotify::add_watch(
                &self.inotify,
                path,
                flags | coming | going | WatchFlags::MASK_ADD,
            )
            .ok()
        };
        let watch = |(change, path): &(PathChange, std::path::PathBuf)| {
            // From the root down: a directory that comes meanwhile then has a watched parent.
            let above: Vec<_> = path.ancestors().skip(1).collect();
            for directory in above.into_iter().rev() {
                add(directory, WatchFlags::empty());
            }
            match change {
                PathChange::Changed => add(path, changed),
                PathChange::Modified => add(path, changed | WatchFlags::MODIFY),
                _ => add(path, WatchFlags::empty()),
            }
        };
        self.watches = self.unit.paths.iter().map(watch).collect();
    }

    /// A path that is in the state for which the unit waits.
    pub fn present(&self) -> Option<&'a Path> {
        let mut paths = self.unit.paths.iter();
        let found = paths.find(|(change, path)| match change {
            PathChange::Exists => path.exists(),
            PathChange::ExistsGlob => has_match(path),
            PathChange::DirectoryNotEmpty => has_entries(path),
            PathChange::Changed | PathChange::Modified => false,
        });
        found.map(|(_, path)| path.as_path())
    }

    /// Reads the events, and tells whether the unit fires. Like systemd, it forgets the changes
    /// that come while its service runs, which is when `may_fire` is false.
    pub fn check(&mut self, may_fire: bool) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        let mut touched = Vec::new();
        while let Ok(event) = reader.next() {
            touched.push(Some(event.wd()));
        }
        let before = self.watches.clone();
        if !touched.is_empty() {
            self.watch();
        }
        let watches = before.iter().zip(&self.watches);
        let changed = self
            .unit
            .paths
            .iter()
            .zip(watches)
            .find(|((change, _), (old, new))| {
                matches!(change, PathChange::Changed | PathChange::Modified)
                    && (old != new || touched.contains(old))
            });
        let cause = changed.map(|((_, path), _)| path.as_path());
        let cause = cause.or_else(|| self.present()).filter(|_| may_fire);
        self.cause = cause.or(self.cause);
        cause.is_some()
    }
}

#[cfg(test)]
mod tests;
