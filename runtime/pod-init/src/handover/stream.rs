//! Sends a tree of files down a stream, and makes the same tree from it.
//!
//! Each file is a line of JSON, followed by its content. Unlike tar, this keeps times to the
//! nanosecond, and a stream that is cut off between two files is an error.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::native::Ownership;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, XattrFlags};
use serde::{Deserialize, Serialize};

use crate::volumes::squash::{create, reach};
use crate::volumes::tree::{self, At};

/// Linux's limit on the names of a file's extended attributes, and on each value.
const LONGEST_ATTRIBUTE: usize = 65536;

#[derive(Deserialize, Serialize)]
enum Line {
    File(Header),
    /// The directory that was opened last has no further files.
    End,
}

#[derive(Deserialize, Serialize)]
struct Header {
    name: OsString,
    kind: Kind,
    /// The uid, the gid and the mode.
    access: [u32; 3],
    /// The last modification, in seconds and nanoseconds.
    time: [i64; 2],
    /// The extended attributes, which hold ACLs too.
    attributes: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Deserialize, Serialize)]
enum Kind {
    Directory,
    Regular {
        length: u64,
        has_more_names: bool,
    },
    Link(OsString),
    Pipe,
    /// A further name of the file that has this number among those with more names.
    HardLink(usize),
}

/// `owner` stands for the owner and the group of all files, where the storage keeps none.
pub fn send(top: &Path, owner: Option<u32>, stream: &mut impl Write) -> Result<()> {
    send_file(top, &tree::status(top)?, owner, stream, &mut HashMap::new())?;
    Ok(stream.flush()?)
}

fn send_file(
    path: &Path,
    metadata: &Metadata,
    owner: Option<u32>,
    stream: &mut impl Write,
    numbers: &mut HashMap<u64, usize>,
) -> Result<()> {
    let kind = match metadata.file_type() {
        it if it.is_dir() => Kind::Directory,
        it if it.is_symlink() => Kind::Link(reach(path, || fs::read_link(path)).at(path)?.into()),
        it if it.is_fifo() => Kind::Pipe,
        // A socket or a device means nothing without its process or its host.
        it if !it.is_file() => return Ok(()),
        _ if numbers.contains_key(&metadata.ino()) => Kind::HardLink(numbers[&metadata.ino()]),
        _ => {
            let (length, has_more_names) = (metadata.len(), metadata.nlink() > 1);
            if has_more_names {
                numbers.insert(metadata.ino(), numbers.len());
            }
            Kind::Regular {
                length,
                has_more_names,
            }
        }
    };
    let is_regular = matches!(kind, Kind::Regular { .. });
    let header = Header {
        name: path.file_name().unwrap_or("top".as_ref()).into(),
        kind,
        access: [
            owner.unwrap_or(metadata.uid()),
            owner.unwrap_or(metadata.gid()),
            metadata.mode() & 0o7777,
        ],
        time: [metadata.mtime(), metadata.mtime_nsec()],
        attributes: attributes(path),
    };
    write_line(stream, &Line::File(header))?;
    if is_regular {
        let mut file = reach(path, || File::open(path)).at(path)?;
        let sent = io::copy(&mut file, stream).at(path)?;
        ensure!(sent == metadata.len(), "{} has changed", path.display());
    } else if metadata.is_dir() {
        for (child, metadata) in tree::children(path)? {
            if !tree::is_draft(&child) {
                send_file(&child, &metadata, owner, stream, numbers)?;
            }
        }
        write_line(stream, &Line::End)?;
    }
    Ok(())
}

/// Those of programs, and ACLs. The others belong to the host or to the storage.
fn attributes(path: &Path) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut buffer = vec![0; LONGEST_ATTRIBUTE];
    let length = rustix::fs::llistxattr(path, &mut buffer[..]).unwrap_or(0);
    let names = buffer[..length].to_vec();
    let names = names.split(|&byte| byte == 0);
    let kept = names.filter(|it| it.starts_with(b"user.") || it.starts_with(b"system.posix_acl_"));
    let read = |name: &[u8]| {
        let length = rustix::fs::lgetxattr(path, name, &mut buffer[..]).ok()?;
        Some((name.to_vec(), buffer[..length].to_vec()))
    };
    kept.filter_map(read).collect()
}

fn write_line(stream: &mut impl Write, line: &Line) -> Result<()> {
    serde_json::to_writer(&mut *stream, line)?;
    Ok(stream.write_all(b"\n")?)
}

fn read_line(stream: &mut impl BufRead) -> Result<Option<Header>> {
    let mut line = Vec::new();
    stream.read_until(b'\n', &mut line)?;
    let line = serde_json::from_slice(&line).context("the sender has stopped half-way")?;
    Ok(match line {
        Line::File(header) => Some(header),
        Line::End => None,
    })
}

/// `top` must not exist. This returns only when the whole tree has arrived.
pub fn receive(stream: &mut impl BufRead, top: &Path) -> Result<()> {
    let header = read_line(stream)?.context("the sender has sent nothing")?;
    receive_file(&header, top, stream, &mut Vec::new())
}

fn receive_file(
    header: &Header,
    path: &Path,
    stream: &mut impl BufRead,
    with_more_names: &mut Vec<PathBuf>,
) -> Result<()> {
    let ([uid, gid, mode], [tv_sec, tv_nsec]) = (header.access, header.time);
    let access = Ownership::new(uid, gid, mode);
    match &header.kind {
        Kind::Directory => {
            create(path, access, || DirBuilder::new().mode(0o700).create(path)).at(path)?;
            while let Some(child) = read_line(stream)? {
                let parts: Vec<_> = Path::new(&child.name).components().collect();
                ensure!(
                    matches!(parts[..], [Component::Normal(_)]),
                    "{:?} is no name of a file",
                    child.name
                );
                receive_file(&child, &path.join(&child.name), stream, with_more_names)?;
            }
        }
        &Kind::Regular {
            length,
            has_more_names,
        } => {
            let mut file = tree::make_file(path, access).at(path)?;
            let received = io::copy(&mut stream.by_ref().take(length), &mut file).at(path)?;
            ensure!(received == length, "the sender has stopped half-way");
            // Network storage may report a failed write only now.
            nix::unistd::close(file).at(path)?;
            with_more_names.extend(has_more_names.then(|| path.into()));
        }
        Kind::Link(target) => create(path, access, || symlink(target, path)).at(path)?,
        Kind::Pipe => tree::make_pipe(path, access)?,
        &Kind::HardLink(number) => {
            let original = with_more_names.get(number).context("a link to no file")?;
            return create(path, access, || fs::hard_link(original, path)).at(path);
        }
    }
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
    let time = Timespec { tv_sec, tv_nsec };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    tree::set_access(path, &tree::status(path)?, access)?;
    let flags = AtFlags::SYMLINK_NOFOLLOW;
    reach(path, || {
        Ok(rustix::fs::utimensat(CWD, path, &times, flags)?)
    })
    .at(path)
}
