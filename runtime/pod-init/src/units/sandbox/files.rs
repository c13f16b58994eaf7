//! The limits on paths and ports, by Landlock.
//!
//! Landlock can only allow, and what it allows at a directory holds for all below it. So a path is
//! closed by allowing its siblings, and the directory that holds it loses that right for new entries.
//! That must refuse nothing that systemd allows, so it is done only in directories that are *steady*.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, path_beneath_rules,
};
use pod_spec::names::{CLAIMS, MARKS};
use pod_spec::native::{Confinement, access_at};
use rustix::fs::{Access, StatVfsMountFlags, access, statvfs};
use systemd_unit::PathAccess;

/// The names of our files on a claim begin so.
const OURS: &str = ".pod-roles";

/// For one right, whether it holds at and below each of some paths. `/` is among them.
type Marks = BTreeMap<PathBuf, bool>;

pub struct Rules<'a> {
    confinement: &'a Confinement,
    /// For writing, reading and executing, the paths at which it is allowed.
    grants: [(BitFlags<AccessFs>, Vec<PathBuf>); 3],
    /// Whether a setting of the unit asks for any of this.
    pub is_asked_for: bool,
}

impl<'a> Rules<'a> {
    /// Modes do not bind a process that `is_mighty`.
    pub fn new(confinement: &'a Confinement, is_mighty: bool, gaps: &mut Vec<String>) -> Self {
        let mut levels = existing(&confinement.access);
        // A pipe takes writes also on a read-only mount.
        let is_read_only = |it: &PathBuf| access_at(&levels, it) == PathAccess::Read;
        let pipes = pipes_in("/run".as_ref())
            .into_iter()
            .chain(confinement.pipes.clone());
        let pipes: Vec<_> = pipes.filter(is_read_only).collect();
        levels.extend(pipes.into_iter().map(|it| (it, PathAccess::Write)));
        let at_least =
            |level| Marks::from_iter(levels.iter().map(|it| (it.0.clone(), *it.1 >= level)));
        let (mut writing, reading) = (at_least(PathAccess::Write), at_least(PathAccess::Read));
        let execution = existing(&confinement.execution);
        let is_asked_for = writing.values().chain(execution.values()).any(|it| !it)
            || confinement.sandbox.binds.open_ports().is_some();

        let is_common = |directory: &Path| {
            let is_roots = || directory.metadata().is_ok_and(|it| it.uid() == 0);
            confinement.common.contains(directory) && (confinement.is_restricted || is_roots())
        };
        let is_steady = |directory: &Path| {
            let may_add = is_mighty && access_at(&levels, directory) == PathAccess::Write;
            (is_in_image(directory) || is_common(directory) && !may_add)
                && access(directory, Access::READ_OK).is_ok()
        };
        if !is_mighty {
            let open = confinement.common.iter();
            let open = open.filter(|it| is_common(it) && access(*it, Access::WRITE_OK).is_ok());
            for directory in open.filter(|it| it.ancestors().all(is_steady)) {
                close(directory, &mut writing);
            }
        }
        let mut unenforced = Vec::new();
        let has_no_secret = |it: &Path| is_steady(it) && !confinement.of_secrets.contains(it);
        let grants = [
            (
                AccessFs::from_write(ABI::V3),
                granted(writing, &is_steady, &mut unenforced),
            ),
            (
                AccessFs::ReadFile.into(),
                granted(reading, &has_no_secret, &mut unenforced),
            ),
            (
                AccessFs::Execute.into(),
                granted(execution, &is_steady, &mut unenforced),
            ),
        ];
        let is_covered = |path: &PathBuf| match levels.get(path) {
            Some(PathAccess::Read) => is_on_read_only_mount(path),
            Some(PathAccess::Nothing) => is_on_read_only_mount(path) && entries(path).count() == 0,
            _ => false,
        };
        unenforced.retain(|it| !is_covered(it));
        unenforced.sort();
        unenforced.dedup();
        gaps.extend(unenforced.iter().map(|it| {
            format!(
                "the limit on {}, since files may appear beside it",
                it.display()
            )
        }));
        Self {
            confinement,
            grants,
            is_asked_for,
        }
    }

    /// Landlock also keeps a process out of the memory of all others. One that `has_filter` needs that
    /// in any case, since its runner has the same user and no filter.
    pub fn enforce(&self, has_filter: bool, gaps: &mut Vec<String>) -> Result<()> {
        let is_everywhere = |paths: &[PathBuf]| paths.iter().any(|it| it == Path::new("/"));
        let mut ports = self.confinement.sandbox.binds.open_ports();
        if !has_filter && ports.is_none() && self.grants.iter().all(|it| is_everywhere(&it.1)) {
            return Ok(());
        }
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        // The first version of Landlock refuses to move a file to another directory.
        if strict().handle_access(AccessFs::Refer).is_err() {
            gaps.push("ProtectSystem=, ProtectHome=, the lists of paths, SocketBindDeny= and the closing of root's directories, since this host has no Landlock of Linux 5.19 or later".into());
            return Ok(());
        }
        if strict().handle_access(AccessNet::BindTcp).is_err() && ports.take().is_some() {
            gaps.push("SocketBindDeny=, which needs Linux 6.7".into());
        }
        let rights = BitFlags::from_iter(self.grants.iter().flat_map(|it| it.0));
        let mut ruleset = Ruleset::default().handle_access(rights)?;
        if ports.is_some() {
            ruleset = ruleset.handle_access(AccessNet::BindTcp)?;
        }
        let mut ruleset = ruleset.create()?;
        for (rights, paths) in &self.grants {
            ruleset = ruleset.add_rules(path_beneath_rules(paths, *rights))?;
        }
        for port in ports.into_iter().flatten() {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::BindTcp))?;
        }
        Ok(ruleset.restrict_self().map(drop)?)
    }
}

/// Like systemd, this follows links. A path that is missing needs no rule.
fn existing<T: Copy>(paths: &BTreeMap<PathBuf, T>) -> BTreeMap<PathBuf, T> {
    let real = |(path, value): (&PathBuf, &T)| Some((path.canonicalize().ok()?, *value));
    paths.iter().filter_map(real).collect()
}

/// It enters no other file system, since that may be a large volume.
fn pipes_in(directory: &Path) -> Vec<PathBuf> {
    let device = directory.metadata().map(|it| it.dev()).ok();
    let pipes = entries(directory).flat_map(|path| match path.metadata() {
        Ok(it) if it.file_type().is_fifo() => vec![path],
        Ok(it) if it.is_dir() && Some(it.dev()) == device => pipes_in(&path),
        _ => Vec::new(),
    });
    pipes.collect()
}

fn is_in_image(directory: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|it| it.dev());
    directory == Path::new("/")
        || is_on_read_only_mount(directory) && device(directory) == device("/".as_ref())
}

fn is_on_read_only_mount(path: &Path) -> bool {
    statvfs(path).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY))
}

fn holds(marks: &Marks, path: &Path) -> bool {
    path.ancestors().find_map(|it| marks.get(it)) != Some(&false)
}

/// Takes away the right to change the entries of a directory, and to write to our files in it.
fn close(directory: &Path, writing: &mut Marks) {
    if !holds(writing, directory) {
        return;
    }
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(OURS) || [MARKS, CLAIMS].iter().any(|it| path == Path::new(it))
    };
    // One closed entry is enough to leave the directory itself out, even if there is no such file.
    let closed = entries(directory)
        .filter(is_ours)
        .chain([directory.join(OURS)]);
    writing.extend(closed.map(|it| (it, false)));
}

/// A rule on a link would be one on its target.
fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|it| it.path()).filter(|it| !it.is_symlink())
}

/// The paths at which to allow a right. A closed path that must stay open goes to `unenforced`.
fn granted(
    mut marks: Marks,
    is_steady: &dyn Fn(&Path) -> bool,
    unenforced: &mut Vec<PathBuf>,
) -> Vec<PathBuf> {
    marks.entry("/".into()).or_insert(true);
    let closed: Vec<_> = marks
        .iter()
        .filter(|it| !it.1)
        .map(|it| it.0.clone())
        .collect();
    for path in closed {
        let above = path.ancestors().skip(1);
        if !above.take_while(|it| holds(&marks, it)).all(is_steady) {
            marks.remove(&path);
            unenforced.push(path);
        }
    }
    let mut open: Vec<_> = marks
        .iter()
        .filter(|it| *it.1)
        .map(|it| it.0.clone())
        .collect();
    let mut granted = Vec::new();
    while let Some(path) = open.pop() {
        match marks
            .iter()
            .any(|(other, holds)| !holds && other.starts_with(&path))
        {
            true => open.extend(entries(&path).filter(|it| !marks.contains_key(it))),
            false => granted.push(path),
        }
    }
    granted
}

/// Whatever is marked, no path loses a right that it should have, and a closed path has it only if
/// that was reported.
#[test]
fn a_right_is_never_lost_and_never_kept_unsaid() {
    let top = tempfile::tempdir().unwrap();
    let names = ["a", "b", "a/a", "a/b", "b/a", "a/a/a", "a/a/b", "a/b/a"];
    let directories = names.map(|it| top.path().join(it));
    for directory in &directories {
        fs::create_dir(directory).unwrap();
    }
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut marks = Marks::from([("/".into(), false), (top.path().into(), true)]);
        for directory in &directories {
            marks.extend((random.u8(..3) == 0).then(|| (directory.clone(), random.bool())));
        }
        let changing: Vec<_> = directories.iter().filter(|_| random.u8(..4) == 0).collect();
        let is_steady = |it: &Path| !changing.iter().any(|other| *other == it);
        let mut unenforced = Vec::new();
        let granted = granted(marks.clone(), &is_steady, &mut unenforced);
        for directory in &directories {
            let is_granted = granted.iter().any(|it| directory.starts_with(it));
            let is_leaf = !directories.iter().any(|it| it.parent() == Some(directory));
            if !holds(&marks, directory) {
                let is_said = unenforced.iter().any(|it| directory.starts_with(it));
                assert!(!is_granted || is_said, "seed {seed}: {directory:?}");
            } else if is_leaf || !is_steady(directory) {
                assert!(is_granted, "seed {seed}: {directory:?}");
            }
        }
    }
}
