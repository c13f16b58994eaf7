//! Writes an image as one uncompressed archive, which is both an OCI archive and a Docker archive.
//!
//! The header of a blob holds its digest, so each layer is read twice: the pool hashes the layers
//! ahead while this thread writes them. No layer is kept in memory or in a temporary file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use anyhow::{Context, Result};
use serde_json::json;

use super::blob::Hashing;
use super::oci::{self, Descriptor, ImageJson, LayerBlob};
use super::tarball::{Ownership, Tarball};
use super::{Image, Layer};

const FILE: Ownership = Ownership::root(0o644);

pub fn write(image: &Image, out: impl Write) -> Result<()> {
    let layers = image.layers();
    let progress = super::progress_bar(layers.iter().map(Layer::size).sum())?;
    let mut archive = Tarball::new(progress.wrap_write(out));
    for directory in ["blobs", "blobs/sha256"] {
        archive.directory(Path::new(directory), Ownership::root(0o755))?;
    }
    let blobs = add_layers(&mut archive, &layers)?;

    let documents = ImageJson::new(image, &blobs);
    let path_of = |descriptor: &Descriptor| descriptor.digest.blob_path();
    let docker = json!([{
        "Config": path_of(&documents.config.descriptor),
        "RepoTags": image.name.as_slice(),
        "Layers": blobs.iter().map(|blob| path_of(&blob.descriptor)).collect::<Vec<_>>(),
    }]);
    for document in [&documents.config, &documents.manifest] {
        archive.bytes(
            path_of(&document.descriptor).as_ref(),
            FILE,
            &document.bytes,
        )?;
    }
    for (name, bytes) in [
        oci::LAYOUT_FILE,
        (oci::INDEX_FILE, &documents.index.bytes),
        ("manifest.json", docker.to_string().as_bytes()),
    ] {
        archive.bytes(name.as_ref(), FILE, bytes)?;
    }
    archive.finish()
}

fn add_layers(archive: &mut Tarball<impl Write>, layers: &[Layer]) -> Result<Vec<LayerBlob>> {
    let ended = &AtomicBool::new(false);
    super::thread_pool()?.in_place_scope_fifo(|scope| {
        let hashed: Vec<_> = layers
            .iter()
            .map(|layer| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn_fifo(move |_| {
                    if !ended.load(Ordering::Relaxed) {
                        let _ = sender.send(hash(layer));
                    }
                });
                receiver
            })
            .collect();
        let blobs = layers
            .iter()
            .zip(hashed)
            .map(|(layer, hashed)| {
                let blob = hashed.recv()??;
                let (path, size) = (blob.diff_id.blob_path(), blob.descriptor.size);
                archive
                    .file(path.as_ref(), FILE, size, |out| layer.write(out))
                    .context("cannot write the archive")?;
                Ok(blob)
            })
            .collect();
        ended.store(true, Ordering::Relaxed);
        blobs
    })
}

fn hash(layer: &Layer) -> Result<LayerBlob> {
    let mut hashing = Hashing::new(io::sink());
    layer.write(&mut hashing)?;
    let descriptor = Descriptor::new(oci::PLAIN_LAYER, hashing.finish());
    Ok(LayerBlob {
        diff_id: descriptor.digest.clone(),
        descriptor,
    })
}
