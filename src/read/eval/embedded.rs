//! The project's modules and the source of its programs, as `build.rs` embeds them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::signals::Delay;

/// Contents by path below the root of the project.
pub static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// What stands for the root of the project in messages.
pub const SHOWN_AS: &str = "<pod-roles>";

/// A copy of [`FILES`] for one evaluation.
pub struct Unpacked {
    directory: TempDir,
    _delay: Delay,
}

impl Unpacked {
    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

pub fn unpack() -> Result<Unpacked> {
    let delay = Delay::begin();
    let write = || {
        // Nix reports paths with links resolved.
        let copy = TempDir::with_prefix_in("pod-roles-", std::env::temp_dir().canonicalize()?)?;
        for (name, contents) in FILES {
            let path = copy.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(copy.path()))?;
            fs::write(path, contents)?;
        }
        std::io::Result::Ok(copy)
    };
    Ok(Unpacked {
        directory: write().context("cannot write the modules to a temporary directory")?,
        _delay: delay,
    })
}
