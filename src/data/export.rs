//! Writes the node's directories as they are at one moment.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use pod_spec::stream::{self, Kind};

use super::archive::Writer;
use super::remote::Pause;
use super::{Place, Survey};
use crate::progress::spinner;
use crate::signals::{self, Checked};

/// Returns the directories that the archive has.
pub fn run(survey: &Survey, out: impl Write) -> Result<Vec<PathBuf>> {
    let directories = survey.directories();
    ensure!(
        !directories.is_empty(),
        "the node has no lasting directory to export"
    );
    let pauses = survey.pause(&Vec::from_iter(directories.values().copied()))?;
    let (mut archive, mut exported) = (
        Writer::new(BufWriter::with_capacity(1 << 16, out)),
        Vec::new(),
    );
    for (path, place) in directories {
        let exists = add(survey, place, path, &mut archive)
            .with_context(|| format!("cannot export {}", path.display()))?;
        ensure!(
            exists || path == place.part.path,
            "the node has no {}",
            path.display()
        );
        exported.extend(exists.then(|| path.into()));
    }
    Pause::end_all(pauses).context("the export may not be consistent")?;
    archive.finish()?;
    Ok(exported)
}

fn add(
    survey: &Survey,
    place: &Place,
    path: &Path,
    archive: &mut Writer<impl Write>,
) -> Result<bool> {
    let (progress, mut bytes, mut exists) = (spinner(path.display().to_string()), 0, false);
    let mut remote = survey.open(place, path, &["send"])?;
    while let Some(entry) =
        stream::read(&mut remote.output).map_err(|it| remote.explain(it.into()))?
    {
        signals::check()?;
        if let Err(error) = archive.add(path, &entry, Checked(&mut remote.output)) {
            return Err(if error.is::<std::io::Error>() {
                error
            } else {
                remote.explain(error)
            });
        }
        if let Kind::Regular(length) = entry.kind {
            bytes += length;
            progress.set_message(format!("{}: {}", path.display(), HumanBytes(bytes)));
        }
        exists = true;
    }
    remote.finish()?;
    Ok(exists)
}
