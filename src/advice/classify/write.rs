//! Shows and saves the edits.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use similar::TextDiff;
use tempfile::NamedTempFile;

use crate::read::source::{Rewrite, shown};

pub fn diff(rewrite: &Rewrite) -> String {
    let name = shown(&rewrite.path);
    let diff = TextDiff::from_lines(&rewrite.old, &rewrite.new);
    diff.unified_diff().header(&name, &name).to_string()
}

/// Replaces each file in one step, and none before all are ready.
pub fn save(rewrites: &[Rewrite]) -> Result<()> {
    let failed = |rewrite: &Rewrite| format!("cannot write {}", shown(&rewrite.path));
    let mut ready = Vec::new();
    for rewrite in rewrites {
        ready.push(prepare(rewrite).with_context(|| failed(rewrite))?);
    }
    for (file, rewrite) in ready.into_iter().zip(rewrites) {
        file.persist(&rewrite.path)
            .with_context(|| failed(rewrite))?;
    }
    Ok(())
}

fn prepare(Rewrite { path, old, new }: &Rewrite) -> Result<NamedTempFile> {
    ensure!(
        fs::read(path)? == old.as_bytes(),
        "it has changed since it was read; run the command again"
    );
    let metadata = fs::metadata(path)?;
    let mut file = NamedTempFile::new_in(path.parent().context("it is in no directory")?)?;
    file.write_all(new.as_bytes())?;
    // Only root can keep another owner. Any other user gets the file, as with an editor.
    let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Makes a new file in one step, with the mode that an editor would give it.
pub fn create(path: &Path, text: &str) -> Result<()> {
    let directory = path.parent().context("it is in no directory")?;
    let mode = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new()
        .permissions(mode)
        .tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}
