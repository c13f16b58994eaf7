//! When a path unit fires, as `systemd.path(5)` has it.

use std::fs::{self, DirBuilder, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use systemd_unit::{PathChange, PathWatch};

use crate::units::conditions::{has_entries, has_match};
use crate::units::table::now;

/// How often a path on a shared volume is looked at. inotify reports only the writes of this host.
const POLL: Duration = Duration::from_secs(2);

/// The inode, the size and the time of the last change of a path and of its entries.
type Look = Vec<(u64, u64, i64, i64)>;

/// What polling has seen of each path.
struct Polled {
    /// When the unit last fired, or its service last ran.
    known: Vec<Look>,
    latest: Vec<Look>,
    due: Duration,
}

pub struct Watcher<'a> {
    unit: &'a PathWatch,
    inotify: OwnedFd,
    /// For each path, its watch. A path that does not exist has none.
    watches: Vec<Option<i32>>,
    polled: Option<Polled>,
    /// The path for which it has last fired.
    pub cause: Option<&'a Path>,
}

impl<'a> Watcher<'a> {
    pub fn new(unit: &'a PathWatch, polls: bool) -> Result<Self> {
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
            polled: polls.then(|| Polled::new(unit)),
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

    /// When to call [`Self::check`] although no event has come.
    pub fn deadline(&self) -> Option<Duration> {
        let present = self.present().map(|_| Duration::ZERO);
        present.or(self.polled.as_ref().map(|it| it.due))
    }

    /// A path that is in the state for which the unit waits.
    fn present(&self) -> Option<&'a Path> {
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
        let cause = cause.or_else(|| self.polled.as_mut()?.changed(self.unit));
        let cause = cause.or_else(|| self.present()).filter(|_| may_fire);
        if let Some(polled) = self
            .polled
            .as_mut()
            .filter(|_| cause.is_some() || !may_fire)
        {
            *polled = Polled::new(self.unit);
        }
        self.cause = cause.or(self.cause);
        cause.is_some()
    }
}

impl Polled {
    fn new(unit: &PathWatch) -> Self {
        let known: Vec<_> = unit.paths.iter().map(|it| look(&it.1)).collect();
        Self {
            latest: known.clone(),
            known,
            due: now() + POLL,
        }
    }

    /// A path that has changed and has then stayed the same, so that its writer is likely done.
    fn changed<'a>(&mut self, unit: &'a PathWatch) -> Option<&'a Path> {
        if now() < self.due {
            return None;
        }
        let Self { latest, due, .. } = Self::new(unit);
        let found = unit.paths.iter().enumerate().find(|(at, (change, _))| {
            let is_done = match change {
                PathChange::Modified => true,
                PathChange::Changed => latest[*at] == self.latest[*at],
                _ => false,
            };
            is_done && latest[*at] != self.known[*at]
        });
        (self.latest, self.due) = (latest, due);
        found.map(|(_, (_, path))| path.as_path())
    }
}

fn look(path: &Path) -> Look {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let entries = entries.flat_map(|it| it.metadata());
    // NFS answers from its cache unless the file is opened.
    let opened = path
        .is_file()
        .then(|| File::open(path).and_then(|it| it.metadata()));
    let own = opened.and_then(Result::ok).or_else(|| path.metadata().ok());
    let all = own.into_iter().chain(entries.filter(|it| !it.is_dir()));
    let mut look: Look = all
        .map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
        .collect();
    look.sort_unstable();
    look
}

#[cfg(test)]
mod tests;
