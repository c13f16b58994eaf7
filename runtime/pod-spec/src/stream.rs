//! A tree of files on its way from one pod to another, or between a pod and the tool.
//!
//! Each file is a line of JSON, followed by its content, and the line `null` ends the tree. Unlike
//! tar, this keeps times to the nanosecond, and a stream that is cut off between two files is an error.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
pub struct Header {
    /// Relative to the top of the tree, whose own path is empty.
    pub path: OsString,
    pub kind: Kind,
    /// The uid, the gid and the mode.
    pub access: [u32; 3],
    /// The names of the owner and of the group, or empty texts.
    pub names: [String; 2],
    /// The last modification, in seconds and nanoseconds.
    pub time: [i64; 2],
    /// The extended attributes, which hold ACLs too.
    pub attributes: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub enum Kind {
    Directory,
    /// With its length.
    Regular(u64),
    Link(OsString),
    Pipe,
    /// A further name of the earlier file with this path.
    HardLink(OsString),
}

/// `None` ends the tree.
pub fn write(stream: &mut impl Write, header: Option<&Header>) -> io::Result<()> {
    serde_json::to_writer(&mut *stream, &header)?;
    stream.write_all(b"\n")
}

pub fn read(stream: &mut impl BufRead) -> io::Result<Option<Header>> {
    let mut line = Vec::new();
    stream.read_until(b'\n', &mut line)?;
    let header = serde_json::from_slice(&line).ok();
    let header = header.filter(|_| line.ends_with(b"\n"));
    header.ok_or_else(|| io::Error::other("the sender has stopped half-way"))
}

/// Whether an extended attribute is that of a program, or an ACL. The others belong to the host or
/// to the storage.
pub fn is_portable(attribute: &[u8]) -> bool {
    attribute.starts_with(b"user.") || attribute.starts_with(b"system.posix_acl_")
}
