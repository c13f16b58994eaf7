//! Checks the documents that describe pods, so that a wrong one stops the build and not the pod.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pod_spec::names::DOCUMENTS;
use pod_spec::{Document, Kind};

use super::contents::Contents;
use super::{Closure, native};

/// Validates each document, and completes the image of a native pod.
pub fn validate(contents: &mut Contents, closure: &Closure) -> Result<()> {
    for (path, json) in contents.files_below(Path::new(DOCUMENTS))? {
        let document = parse(&path, &json)
            .with_context(|| format!("{} is not the document of a pod", path.display()))?;
        native::complete(contents, closure, &document, &json)?;
    }
    Ok(())
}

fn parse(path: &Path, json: &[u8]) -> Result<Document> {
    let document = Document::parse(json)?;
    ensure!(
        path == Document::path(&document.pod),
        "it describes the pod `{}`",
        document.pod
    );
    ensure!(
        document.ports.iter().all(|port| port.port != 0),
        "the pod would wait for the port 0, at which nothing can listen"
    );
    if let Kind::Systemd(system) = &document.kind {
        // The builder sees the store as the pod will, but no other part of the image.
        for program in [&system.init, &system.systemctl, &system.journalctl] {
            let is_missing = program.starts_with("/nix/store") && !program.is_file();
            ensure!(!is_missing, "{} is not a file", program.display());
        }
    }
    Ok(document)
}
