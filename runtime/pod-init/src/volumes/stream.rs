//! Sends a tree of files down a [stream](pod_spec::stream), and makes the same tree from one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use pod_spec::native::Ownership;
use pod_spec::stream::{self, Header, Kind};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, XattrFlags};

use super::squash::{create, reach};
use super::tree::{self, At};

/// Linux's limit on the names of a file's extended attributes, and on each value.
const LONGEST_ATTRIBUTE: usize = 65536;

/// Changes the header of each file on its way.
pub type Adapt<'a> = &'a dyn Fn(&mut Header);

pub fn send(
    top: &Path,
    skip: &dyn Fn(&Path) -> bool,
    adapt: Adapt,
    to: &mut impl Write,
) -> Result<()> {
    let (mut open, mut with_more_names) =
        (vec![(top.to_owned(), tree::status(top)?)], HashMap::new());
    while let Some((path, metadata)) = open.pop() {
        let relative = path.strip_prefix(top)?.as_os_str().to_owned();
        let kind = match metadata.file_type() {
            it if it.is_dir() => Kind::Directory,
            it if it.is_symlink() => {
                Kind::Link(reach(&path, || fs::read_link(&path)).at(&path)?.into())
            }
            it if it.is_fifo() => Kind::Pipe,
            // A socket or a device means nothing without its process or its host.
            it if !it.is_file() => continue,
            _ if metadata.nlink() == 1 => Kind::Regular(metadata.len()),
            _ => match with_more_names
                .entry(metadata.ino())
                .or_insert(relative.clone())
            {
                first if *first == relative => Kind::Regular(metadata.len()),
                first => Kind::HardLink(first.clone()),
            },
        };
        let mut header = header(&path, &metadata, kind);
        header.path = relative;
        adapt(&mut header);
        stream::write(to, Some(&header))?;
        if let Kind::Regular(length) = header.kind {
            let mut file = reach(&path, || File::open(&path)).at(&path)?;
            let sent = io::copy(&mut (&mut file).take(length), to).at(&path)?;
            let is_same = sent == length && file.metadata().at(&path)?.len() == length;
            ensure!(is_same, "{} has changed", path.display());
        } else if metadata.is_dir() {
            let children = tree::children(&path)?.into_iter();
            open.extend(children.filter(|(it, _)| !tree::is_draft(it) && !skip(it)));
        }
    }
    stream::write(to, None)?;
    Ok(to.flush()?)
}

fn header(path: &Path, metadata: &Metadata, kind: Kind) -> Header {
    let mut buffer = vec![0; LONGEST_ATTRIBUTE];
    let length = rustix::fs::llistxattr(path, &mut buffer[..]).unwrap_or(0);
    let names = buffer[..length].to_vec();
    let names = names
        .split(|&byte| byte == 0)
        .filter(|it| stream::is_portable(it));
    let read = |name: &[u8]| {
        let length = rustix::fs::lgetxattr(path, name, &mut buffer[..]).ok()?;
        Some((name.to_vec(), buffer[..length].to_vec()))
    };
    Header {
        path: path.into(),
        kind,
        access: [metadata.uid(), metadata.gid(), metadata.mode() & 0o7777],
        names: Default::default(),
        time: [metadata.mtime(), metadata.mtime_nsec()],
        attributes: names.filter_map(read).collect(),
    }
}

/// `top` must not exist. This returns only when the whole tree has arrived, with the relative paths
/// of the directories that had no entry of their own.
pub fn receive(from: &mut impl BufRead, top: &Path, adapt: Adapt) -> Result<BTreeSet<PathBuf>> {
    let mut receiver = Receiver {
        top,
        directories: BTreeMap::new(),
        implied: BTreeSet::new(),
    };
    while let Some(mut header) = stream::read(from)? {
        adapt(&mut header);
        receiver.implied.remove(Path::new(&header.path));
        receiver.add(header, from)?;
    }
    // A directory gets its mode and its time when all that it holds is there.
    let mut directories = receiver.directories.iter().rev();
    directories.try_for_each(|(path, header)| finish(path, header))?;
    Ok(receiver.implied)
}

struct Receiver<'a> {
    top: &'a Path,
    /// Those that were made here. Only they get entries, so no link of the tree leads a file out of it.
    directories: BTreeMap<PathBuf, Header>,
    implied: BTreeSet<PathBuf>,
}

impl Receiver<'_> {
    fn locate(&self, relative: &Path) -> Result<PathBuf> {
        let is_plain = relative
            .components()
            .all(|it| matches!(it, Component::Normal(_)));
        ensure!(
            is_plain,
            "{} is no path inside the directory",
            relative.display()
        );
        Ok(self.top.iter().chain(relative).collect())
    }

    fn add(&mut self, header: Header, from: &mut impl BufRead) -> Result<()> {
        let ([uid, gid, mode], relative) = (header.access, Path::new(&header.path));
        let (path, access) = (&self.locate(relative)?, Ownership::new(uid, gid, mode));
        if let Some(parent) = relative.parent()
            && !self.directories.contains_key(&self.locate(parent)?)
        {
            let implied = Header {
                path: parent.into(),
                kind: Kind::Directory,
                access: [uid, gid, 0o750],
                attributes: Vec::new(),
                ..header.clone()
            };
            self.implied.insert(parent.into());
            self.add(implied, from)?;
        }
        match &header.kind {
            Kind::Directory => {
                if self.directories.insert(path.clone(), header).is_none() {
                    create(path, access, || DirBuilder::new().mode(0o700).create(path)).at(path)?;
                }
                return Ok(());
            }
            &Kind::Regular(length) => {
                let mut file = tree::make_file(path, access).at(path)?;
                let received = io::copy(&mut from.by_ref().take(length), &mut file).at(path)?;
                ensure!(received == length, "the sender has stopped half-way");
                // Network storage may report a failed write only now.
                nix::unistd::close(file).at(path)?;
            }
            Kind::Link(target) => create(path, access, || symlink(target, path)).at(path)?,
            Kind::Pipe => tree::make_pipe(path, access)?,
            Kind::HardLink(original) => {
                let original = self.locate(original.as_ref())?;
                let is_inside = original
                    .parent()
                    .is_some_and(|it| self.directories.contains_key(it));
                ensure!(is_inside, "{} is a link to no file", relative.display());
                return create(path, access, || fs::hard_link(&original, path)).at(path);
            }
        }
        finish(path, &header)
    }
}

fn finish(path: &Path, header: &Header) -> Result<()> {
    for (name, value) in &header.attributes {
        let set = || {
            Ok(rustix::fs::lsetxattr(
                path,
                &name[..],
                value,
                XattrFlags::empty(),
            )?)
        };
        if let Err(error) = reach(path, set) {
            let (name, path) = (String::from_utf8_lossy(name), path.display());
            crate::log::say(format_args!("{path} loses its attribute {name}: {error}"));
        }
    }
    let ([uid, gid, mode], [tv_sec, tv_nsec]) = (header.access, header.time);
    let time = Timespec { tv_sec, tv_nsec };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    tree::set_access(path, &tree::status(path)?, Ownership::new(uid, gid, mode))?;
    let flags = AtFlags::SYMLINK_NOFOLLOW;
    reach(path, || {
        Ok(rustix::fs::utimensat(CWD, path, &times, flags)?)
    })
    .at(path)
}
