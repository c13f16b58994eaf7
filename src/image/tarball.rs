//! Tar files that depend on nothing but names, contents and the executable bit.

use std::fs::{self, File, FileType};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tar::{EntryType, Header};

const BLOCK: u64 = 512;
/// The room for a name, and for the target of a link, in a header.
const NAME_FIELD: usize = 100;
/// The time of every file in the Nix store.
const MTIME: u64 = 1;

#[derive(Clone, Copy)]
pub struct Ownership {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

impl Ownership {
    pub const fn root(mode: u32) -> Self {
        Self {
            mode,
            uid: 0,
            gid: 0,
        }
    }
}

pub struct Tarball<W: Write>(BufWriter<W>);

impl<W: Write> Tarball<W> {
    pub fn new(out: W) -> Self {
        Self(BufWriter::with_capacity(256 << 10, out))
    }

    pub fn directory(&mut self, path: &Path, access: Ownership) -> Result<()> {
        let name = [name_of(path)?, b"/"].concat();
        self.header(EntryType::Directory, &name, b"", 0, access)
    }

    pub fn symlink(&mut self, path: &Path, target: &Path) -> Result<()> {
        let (target, access) = (target.as_os_str().as_bytes(), Ownership::root(0o777));
        self.header(EntryType::Symlink, name_of(path)?, target, 0, access)
    }

    pub fn bytes(&mut self, path: &Path, access: Ownership, bytes: &[u8]) -> Result<()> {
        let size = bytes.len() as u64;
        self.file(path, access, size, |out| Ok(out.write_all(bytes)?))
    }

    /// Adds a file whose `size` bytes are written by `fill`.
    pub fn file(
        &mut self,
        path: &Path,
        access: Ownership,
        size: u64,
        fill: impl FnOnce(&mut BufWriter<W>) -> Result<()>,
    ) -> Result<()> {
        self.header(EntryType::Regular, name_of(path)?, b"", size, access)?;
        fill(&mut self.0)?;
        self.pad(size)
    }

    /// Adds a store path as Nix defines it: no owner, no time and no hard link.
    pub fn store_path(&mut self, root: &Path) -> Result<()> {
        let metadata = fs::symlink_metadata(root).with_context(|| cannot_add(root))?;
        let mut pending = vec![(root.to_owned(), metadata.file_type())];
        while let Some((path, kind)) = pending.pop() {
            self.store_entry(&path, kind)
                .with_context(|| cannot_add(&path))?;
            if kind.is_dir() {
                let first = pending.len();
                for entry in fs::read_dir(&path).with_context(|| cannot_add(&path))? {
                    let entry = entry.with_context(|| cannot_add(&path))?;
                    pending.push((entry.path(), entry.file_type()?));
                }
                pending[first..].sort_unstable_by(|a, b| b.0.as_os_str().cmp(a.0.as_os_str()));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.write_all(&[0; 2 * BLOCK as usize])?;
        self.0.into_inner().map_err(|error| error.into_error())?;
        Ok(())
    }

    fn store_entry(&mut self, path: &Path, kind: FileType) -> Result<()> {
        if kind.is_dir() {
            self.directory(path, Ownership::root(0o555))
        } else if kind.is_symlink() {
            self.symlink(path, &fs::read_link(path)?)
        } else if kind.is_file() {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let executable = metadata.permissions().mode() & 0o100 != 0;
            let access = Ownership::root(if executable { 0o555 } else { 0o444 });
            self.file(path, access, metadata.len(), |out| {
                let copied = io::copy(&mut file.take(metadata.len()), out)?;
                ensure!(copied == metadata.len(), "it shrank while it was read");
                Ok(())
            })
        } else {
            bail!("it is not a file, a directory or a symbolic link")
        }
    }

    /// The tar crate's builder would tidy names and link targets, so they go in as bytes.
    fn header(
        &mut self,
        kind: EntryType,
        name: &[u8],
        target: &[u8],
        size: u64,
        access: Ownership,
    ) -> Result<()> {
        ensure!(
            !name.contains(&0) && !target.contains(&0),
            "a path cannot hold a NUL"
        );
        let mut header = Header::new_gnu();
        let fields = header.as_old_mut();
        for (extension, field, text) in [
            (EntryType::GNULongName, &mut fields.name, name),
            (EntryType::GNULongLink, &mut fields.linkname, target),
        ] {
            let fits = text.len().min(NAME_FIELD);
            field[..fits].copy_from_slice(&text[..fits]);
            if text.len() > NAME_FIELD {
                let size = text.len() as u64 + 1;
                self.header(
                    extension,
                    b"././@LongLink",
                    b"",
                    size,
                    Ownership::root(0o644),
                )?;
                self.0.write_all(text)?;
                self.0.write_all(&[0])?;
                self.pad(size)?;
            }
        }
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(access.mode);
        header.set_uid(access.uid.into());
        header.set_gid(access.gid.into());
        header.set_mtime(MTIME);
        header.set_cksum();
        Ok(self.0.write_all(header.as_bytes())?)
    }

    fn pad(&mut self, size: u64) -> Result<()> {
        let missing = size.next_multiple_of(BLOCK) - size;
        Ok(self.0.write_all(&[0; BLOCK as usize][..missing as usize])?)
    }
}

fn name_of(path: &Path) -> Result<&[u8]> {
    ensure!(
        !path
            .file_name()
            .is_some_and(|name| name.as_bytes().starts_with(b".wh.")),
        "no image can hold it: a name that starts with `.wh.` deletes a file of a lower layer"
    );
    let name = path.as_os_str().as_bytes();
    Ok(name.strip_prefix(b"/").unwrap_or(name))
}

pub fn cannot_add(path: &Path) -> String {
    format!("cannot add {} to the image", path.display())
}
