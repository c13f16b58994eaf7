//! A volume for the tests, and the users and kinds of storage that work on it.
//!
//! The kernel itself plays the storage: a thread whose file-system uid is not its own is treated
//! just as a server treats a client whose uid it maps to another.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{Write, stderr};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use nix::unistd::{setfsgid, setfsuid};
use pod_spec::names::FS_GROUP;
use rustix::process::{Gid, Uid};
use rustix::thread::{self, CapabilitySet};
use tempfile::TempDir;

use super::accounts::Accounts;
use super::tree;
use crate::kill;

pub const USER: u32 = 2001;
pub const OTHER: u32 = 2002;
pub const NOBODY: u32 = 65534;
pub const ONE_OWNER: u32 = 50000;
/// The time of each file that a test makes.
pub const TIME: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Actor {
    Root,
    /// [`USER`] in a pod at the level "restricted".
    User,
    SquashedRoot,
    RootOfOneOwner,
    UserOfOneOwner,
}

impl Actor {
    /// The work has a thread of its own, which knows nothing of the storage yet.
    pub fn run<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        let thread = || {
            self.assume();
            work()
        };
        std::thread::scope(|scope| scope.spawn(thread).join().unwrap())
    }

    fn assume(self) {
        let (uid, mapped) = match self {
            Self::Root => return,
            Self::User => (USER, USER),
            Self::SquashedRoot => (0, NOBODY),
            Self::RootOfOneOwner => (0, ONE_OWNER),
            Self::UserOfOneOwner => (USER, ONE_OWNER),
        };
        let groups = matches!(self, Self::User).then_some(Gid::from_raw(FS_GROUP));
        thread::set_thread_groups(groups.as_slice()).unwrap();
        setfsgid(mapped.into());
        if uid != 0 {
            let (uid, saved) = (Uid::from_raw(uid), Uid::from_raw(mapped));
            thread::set_thread_res_uid(uid, uid, saved).unwrap();
        }
        setfsuid(mapped.into());
        if mapped == ONE_OWNER {
            let mut sets = thread::capabilities(None).unwrap();
            sets.effective = CapabilitySet::empty();
            thread::set_capabilities(None, sets).unwrap();
        }
    }
}

/// Whether the test can make files of other users. If not, it says so past cargo's capture.
pub fn has_root() -> bool {
    let is_root = tree::own_uid() == 0;
    if !is_root {
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(stderr(), "NOT RUN {name}: it needs root");
    }
    is_root
}

/// All that a test compares of one path.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub owner: (u32, u32),
    pub mode: u32,
    pub data: Data,
}

/// What no change of owner may alter. A directory has none of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub content: String,
    pub time: i64,
    /// The first of the file's names.
    pub same_as: String,
}

pub struct Disk {
    scratch: TempDir,
    /// It is open to all, as a provisioner leaves it.
    pub root: PathBuf,
}

impl Disk {
    pub fn new() -> Self {
        // The code syncs often, which costs nothing in memory.
        let scratch = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new());
        let scratch = scratch.unwrap();
        let root = scratch.path().canonicalize().unwrap().join("volume");
        fs::create_dir(&root).unwrap();
        for (path, mode) in [(scratch.path(), 0o755), (&root, 0o777)] {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
        Self { scratch, root }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// A name that ends in a slash is a directory. A file holds its name.
    pub fn add(&self, name: &str, (uid, gid): (u32, u32), mode: u32) -> &Self {
        let path = self.path(name);
        if name.ends_with('/') {
            fs::create_dir_all(&path).unwrap();
        } else {
            fs::write(&path, name).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(TIME as u64);
            File::open(&path).unwrap().set_modified(time).unwrap();
        }
        lchown(&path, Some(uid), Some(gid)).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        self
    }

    /// The directory `app`, with private and public files, three names of one file, and a link.
    pub fn with_app(owner: (u32, u32)) -> Self {
        let disk = Self::new();
        disk.add("app/", owner, 0o700)
            .add("app/private", owner, 0o600)
            .add("app/program", owner, 0o755)
            .add("app/empty/", owner, 0o755)
            .add("app/sub/", owner, 0o700)
            .add("app/sub/a 'file'", owner, 0o644);
        for name in ["app/second", "app/sub/third"] {
            fs::hard_link(disk.path("app/private"), disk.path(name)).unwrap();
        }
        let link = disk.path("app/link");
        std::os::unix::fs::symlink("sub/third", &link).unwrap();
        lchown(link, Some(owner.0), Some(owner.1)).unwrap();
        disk
    }

    /// Does what the kubelet does for `fsGroup`.
    pub fn widen(self) -> Self {
        for (path, it) in everything(&self.root) {
            lchown(&path, None, Some(FS_GROUP)).unwrap();
            let added = if it.is_dir() { 0o2770 } else { 0o660 };
            if !it.is_symlink() {
                fs::set_permissions(&path, Permissions::from_mode(it.mode() | added)).unwrap();
            }
        }
        self
    }

    /// The pod's users, each alone in a group with its own number.
    pub fn accounts(&self) -> Accounts {
        Accounts::read_in(self.scratch.path()).unwrap()
    }

    /// Everything at and below a name, by its path from there.
    pub fn list(&self, name: &str) -> BTreeMap<String, Entry> {
        let (top, mut first_names) = (self.path(name), BTreeMap::new());
        let entry = |(path, it): (PathBuf, fs::Metadata)| {
            let name = path.strip_prefix(&top).unwrap().display().to_string();
            let mut data = Data::default();
            if it.is_symlink() {
                data.content = fs::read_link(&path).unwrap().display().to_string();
            } else if it.is_file() {
                data = Data {
                    content: fs::read_to_string(&path).unwrap(),
                    time: it.mtime(),
                    same_as: first_names.entry(it.ino()).or_insert(name.clone()).clone(),
                };
            }
            let (owner, mode) = ((it.uid(), it.gid()), it.mode() & 0o7777);
            (name, Entry { owner, mode, data })
        };
        everything(&top).into_iter().map(entry).collect()
    }

    pub fn contents(&self, name: &str) -> Vec<(String, String)> {
        let all = self.list(name).into_iter();
        all.map(|(name, it)| (name, it.data.content)).collect()
    }

    pub fn inodes(&self, name: &str) -> Vec<u64> {
        let all = everything(&self.path(name)).into_iter();
        all.map(|(_, it)| it.ino()).collect()
    }

    pub fn access(&self, name: &str) -> ((u32, u32), u32) {
        let it = self.path(name).symlink_metadata().unwrap();
        ((it.uid(), it.gid()), it.mode() & 0o7777)
    }
}

fn everything(path: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let mut all = vec![(path.to_owned(), path.symlink_metadata().unwrap())];
    if all[0].1.is_dir() {
        for child in fs::read_dir(path).unwrap() {
            all.extend(everything(&child.unwrap().path()));
        }
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}

/// For each step of the work: makes a new disk, kills the work there, and does it again to its end.
pub fn kill_at_every_step(
    actor: Actor,
    make: impl Fn() -> Disk,
    work: impl Fn(&Disk) -> Result<()> + Sync,
    after_the_kill: impl Fn(&Disk),
    at_the_end: impl Fn(&Disk),
) {
    for step in 0.. {
        println!("{actor:?} is killed at step {step}");
        let disk = make();
        if let Some(outcome) = actor.run(|| kill::after(step, || work(&disk))) {
            outcome.unwrap();
            assert!(step > 0, "the work has no step at which it could be killed");
            return at_the_end(&disk);
        }
        after_the_kill(&disk);
        actor.run(|| work(&disk)).unwrap();
        at_the_end(&disk);
    }
}
