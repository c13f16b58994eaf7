//! Files through which the containers of a pod talk to each other.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::sleep;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::init::TICK;

/// Gives the file this content, and tells whether that changed it. No reader sees a part of it.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<bool> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    let write = || -> Result<()> {
        let mut file = NamedTempFile::new_in(path.parent().context("no directory")?)?;
        file.write_all(content)?;
        file.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(true)
}

#[derive(clap::Args)]
pub struct Exists {
    /// Wait for the files
    #[arg(long)]
    wait: bool,
    files: Vec<PathBuf>,
}

pub fn exists(args: Exists) -> Result<ExitCode> {
    for file in &args.files {
        while !file.is_file() {
            ensure!(args.wait, "{} does not exist yet", file.display());
            sleep(TICK);
        }
    }
    Ok(ExitCode::SUCCESS)
}
