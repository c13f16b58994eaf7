//! Turns the entries of a pod's stream into those of a tar, and back.

use std::ffi::OsStr;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pod_spec::stream::{Header, Kind, is_portable};
use tar::EntryType;

/// The record of PAX by which an export is known. Other programs ignore a comment.
const MARK: (&str, &[u8]) = ("comment", b"pod-roles export 1");
const ATTRIBUTE: &str = "SCHILY.xattr.";
const BLOCK: usize = 512;

/// Only [`Self::finish`] writes the end of the archive, so a failed export cannot pass for a whole one.
pub struct Writer<W: Write> {
    tar: std::mem::ManuallyDrop<tar::Builder<W>>,
    is_marked: bool,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        let tar = std::mem::ManuallyDrop::new(tar::Builder::new(out));
        Self {
            tar,
            is_marked: false,
        }
    }

    /// Adds an entry of the tree at the absolute path `top`. `content` goes on with a file's bytes.
    pub fn add(&mut self, top: &Path, entry: &Header, content: impl Read) -> Result<()> {
        let name =
            |path: &OsStr| -> PathBuf { top.iter().skip(1).chain(Path::new(path)).collect() };
        let attributes = entry.attributes.iter().map(|(name, value)| {
            (
                format!("{ATTRIBUTE}{}", String::from_utf8_lossy(name)),
                &value[..],
            )
        });
        let mark =
            (!std::mem::replace(&mut self.is_marked, true)).then(|| (MARK.0.to_owned(), MARK.1));
        let records: Vec<_> = attributes.chain(mark).collect();
        self.tar
            .append_pax_extensions(records.iter().map(|(key, value)| (key.as_str(), *value)))?;

        let (mut header, [uid, gid, mode]) = (tar::Header::new_gnu(), entry.access);
        header.set_uid(uid.into());
        header.set_gid(gid.into());
        header.set_mode(mode);
        header.set_mtime(entry.time[0].try_into().unwrap_or_default());
        // A name that is too long for tar stays empty, and the number counts.
        let _ = (
            header.set_username(&entry.names[0]),
            header.set_groupname(&entry.names[1]),
        );
        let (kind, length, target) = match &entry.kind {
            Kind::Directory => (EntryType::Directory, 0, None),
            Kind::Regular(length) => (EntryType::Regular, *length, None),
            Kind::Pipe => (EntryType::Fifo, 0, None),
            Kind::Link(target) => (EntryType::Symlink, 0, Some(target.into())),
            Kind::HardLink(first) => (EntryType::Link, 0, Some(name(first))),
        };
        header.set_entry_type(kind);
        header.set_size(length);
        let mut content = content.take(length);
        match target {
            Some(target) => self
                .tar
                .append_link(&mut header, name(&entry.path), target)?,
            None => self
                .tar
                .append_data(&mut header, name(&entry.path), &mut content)?,
        }
        ensure!(content.limit() == 0, "the pod has stopped half-way");
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.tar.finish()?;
        Ok(self.tar.get_mut().flush()?)
    }
}

/// Calls `visit` for each entry, with whether the archive is an export. The paths of a header are
/// relative to wherever the archive was made. It fails if the archive is not whole.
pub fn read(
    input: impl Read,
    mut visit: impl FnMut(Header, bool, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    const NO_TAR: &str =
        "the input is no whole tar. If it is compressed, pipe it through zcat or the like";
    let (mut archive, mut is_export) = (
        tar::Archive::new(BufReader::with_capacity(1 << 16, input)),
        false,
    );
    for entry in archive.entries()? {
        let mut entry = entry.context(NO_TAR)?;
        let mut attributes = Vec::new();
        for record in entry
            .pax_extensions()
            .context(NO_TAR)?
            .into_iter()
            .flatten()
            .flatten()
        {
            let (key, value) = (record.key_bytes(), record.value_bytes());
            is_export |= (key, value) == (MARK.0.as_bytes(), MARK.1);
            let name = key
                .strip_prefix(ATTRIBUTE.as_bytes())
                .filter(|it| is_portable(it));
            attributes.extend(name.map(|it| (it.to_vec(), value.to_vec())));
        }
        let (tar, target) = (entry.header(), entry.link_name_bytes().unwrap_or_default());
        let kind = match tar.entry_type() {
            EntryType::Directory => Kind::Directory,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Kind::Regular(entry.size())
            }
            EntryType::Fifo => Kind::Pipe,
            EntryType::Symlink => Kind::Link(OsStr::from_bytes(&target).into()),
            EntryType::Link => Kind::HardLink(relative(&target)?.into()),
            _ => continue,
        };
        let names = [tar.username_bytes(), tar.groupname_bytes()];
        let header = Header {
            path: relative(&entry.path_bytes())?.into(),
            kind,
            access: [
                tar.uid()?.try_into()?,
                tar.gid()?.try_into()?,
                tar.mode()? & 0o7777,
            ],
            names: names.map(|it| String::from_utf8_lossy(it.unwrap_or_default()).into()),
            time: [tar.mtime()?.try_into().unwrap_or_default(), 0],
            attributes,
        };
        visit(header, is_export, &mut entry)?;
    }
    // A tar ends with two empty blocks, and the entries have stopped at the first, or for want of input.
    let (mut rest, mut block) = (archive.into_inner(), [0; BLOCK]);
    rest.read_exact(&mut block).context(NO_TAR)?;
    ensure!(block == [0; BLOCK], NO_TAR);
    Ok(io::copy(&mut rest, &mut io::sink()).map(drop)?)
}

fn relative(name: &[u8]) -> Result<PathBuf> {
    let path = Path::new(OsStr::from_bytes(name));
    let mut parts = path.components();
    ensure!(
        !parts.any(|it| it == Component::ParentDir),
        "the archive has the path {}, with `..`",
        path.display()
    );
    Ok(path
        .components()
        .filter(|it| matches!(it, Component::Normal(_)))
        .collect())
}

#[test]
fn an_export_reads_back_whole_or_not_at_all() {
    let long = format!("a b/{}", "é".repeat(90));
    let entry = |path: &str, kind| Header {
        path: path.into(),
        kind,
        access: [1_000_000_007, 71, 0o2750],
        names: ["app".into(), String::new()],
        time: [1_700_000_000, 0],
        attributes: vec![(b"user.tag".to_vec(), vec![0, 255])],
    };
    let entries = |top: &str| {
        let at = |path: &str| format!("{top}{path}");
        [
            entry(top.trim_end_matches('/'), Kind::Directory),
            entry(&at(&long), Kind::Regular(3)),
            entry(&at("again"), Kind::HardLink(at(&long).into())),
            entry(&at("link"), Kind::Link("../x".into())),
        ]
    };
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    for entry in entries("") {
        writer
            .add("/var/lib/app".as_ref(), &entry, &b"abc and more"[..])
            .unwrap();
    }
    writer.finish().unwrap();

    let (mut found, mut contents) = (Vec::new(), String::new());
    let note = |header, is_export: bool, content: &mut dyn Read| {
        found.extend(is_export.then_some(header));
        Ok(content.read_to_string(&mut contents).map(drop)?)
    };
    read(&bytes[..], note).unwrap();
    assert_eq!(
        serde_json::json!([found, contents]),
        serde_json::json!([entries("var/lib/app/"), "abc"])
    );
    for length in (0..bytes.len()).step_by(BLOCK / 2) {
        assert!(
            read(&bytes[..length], |_, _, _| Ok(())).is_err(),
            "{length}"
        );
    }
}
