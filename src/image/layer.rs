//! One layer of an image.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::blob::{Compression, Digest};
use super::closure::PathInfo;
use super::contents::Contents;
use super::tarball::{Ownership, Tarball};

pub enum Layer<'a> {
    Store(Vec<&'a PathInfo>),
    Contents(&'a Contents),
}

impl Layer<'_> {
    /// About the size of its tar file.
    pub fn size(&self) -> u64 {
        match self {
            Self::Store(paths) => paths.iter().map(|info| info.nar_size).sum(),
            Self::Contents(_) => 0,
        }
    }

    /// A digest of all that decides the bytes of its blob, if that is known without reading them.
    pub fn key(&self, compression: Compression) -> Option<Digest> {
        let Self::Store(paths) = self else {
            return None;
        };
        let mut inputs = format!("{} {}", env!("CARGO_PKG_VERSION"), compression.media_type());
        for info in paths {
            inputs.extend(["\n", &info.path, " ", &info.nar_hash]);
        }
        Some(Digest::of(inputs.as_bytes()))
    }

    /// Writes its tar file.
    pub fn write(&self, out: impl Write) -> Result<()> {
        let mut tarball = Tarball::new(out);
        match self {
            Self::Store(paths) => {
                let paths = || paths.iter().map(|info| Path::new(&info.path));
                // Without `/nix` and `/nix/store`, a runtime makes them with a mode of its choice.
                let parents: BTreeSet<_> = paths().flat_map(|p| p.ancestors().skip(1)).collect();
                for parent in parents.into_iter().filter(|p| p.parent().is_some()) {
                    tarball.directory(parent, Ownership::root(0o755))?;
                }
                paths().try_for_each(|path| tarball.store_path(path))?;
            }
            Self::Contents(contents) => contents.write(&mut tarball)?,
        }
        tarball.finish()
    }
}
