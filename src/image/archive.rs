//! Packs a layout that is built as one archive with a name, for a container runtime to import.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::oci::{self, Descriptor, Index};
use super::tarball::{Ownership, Tarball};

/// Like that of `--stream`, it is both an OCI archive and a Docker archive.
pub fn write(layout: &Path, reference: &str, out: impl Write) -> Result<()> {
    let index: Index = serde_json::from_slice(&fs::read(layout.join(oci::INDEX_FILE))?)?;
    let mut entry = index
        .manifests
        .into_iter()
        .next()
        .context("the layout has no image")?;
    let manifest: Value =
        serde_json::from_slice(&fs::read(layout.join(entry.digest.blob_path()))?)?;
    let config: Descriptor = serde_json::from_value(manifest["config"].clone())?;
    let layers: Vec<Descriptor> = serde_json::from_value(manifest["layers"].clone())?;

    let (mut archive, file) = (Tarball::new(out), Ownership::root(0o644));
    let blobs = layers.iter().chain([&config, &entry]);
    for (path, size) in blobs
        .map(|it| (it.digest.blob_path(), it.size))
        .collect::<BTreeSet<_>>()
    {
        let mut blob = File::open(layout.join(&path))?;
        archive.file(path.as_ref(), file, size, |out| {
            Ok(io::copy(&mut blob, out).map(drop)?)
        })?;
    }
    let tag = reference.rsplit(':').next().unwrap_or_default();
    entry.annotations = [
        ("io.containerd.image.name", reference),
        ("org.opencontainers.image.ref.name", tag),
    ]
    .map(|(key, value)| (key.into(), value.into()))
    .into();
    let layers: Vec<_> = layers.iter().map(|it| it.digest.blob_path()).collect();
    let docker =
        json!([{ "Config": config.digest.blob_path(), "RepoTags": [reference], "Layers": layers }]);
    let index = json!({ "schemaVersion": 2, "manifests": [entry] });
    for (name, bytes) in [
        oci::LAYOUT_FILE,
        (oci::INDEX_FILE, index.to_string().as_bytes()),
        ("manifest.json", docker.to_string().as_bytes()),
    ] {
        archive.bytes(name.as_ref(), file, bytes)?;
    }
    archive.finish()
}
