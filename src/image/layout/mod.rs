//! Writes an image as an OCI layout, and keeps the layers that the directory already has.

mod directory;

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::blob::{Compression, Hashing};
use super::oci::{self, Descriptor, ImageJson, LayerBlob};
use super::{Image, Layer};
use directory::Directory;

/// What [`write`] did.
pub struct Written {
    pub digest: String,
    pub layers: usize,
    pub reused: usize,
}

pub fn write(image: &Image, compression: Compression, path: &Path) -> Result<Written> {
    let write = || {
        let directory = Directory::open(path)?;
        let layers = image.layers();
        let mut blobs = Vec::new();
        let mut missing = Vec::new();
        for (position, layer) in layers.iter().enumerate() {
            match layer.key(compression).and_then(|key| directory.layer(&key)) {
                Some(blob) => blobs.push((position, blob)),
                None => missing.push((position, layer)),
            }
        }
        let reused = blobs.len();

        // The largest go first, so that all threads finish at about the same time.
        missing.sort_by_key(|(_, layer)| Reverse(layer.size()));
        let progress = super::progress_bar(missing.iter().map(|(_, layer)| layer.size()).sum())?;
        blobs.extend(super::thread_pool()?.install(|| {
            missing
                .into_iter()
                .par_bridge()
                .map(|(at, layer)| Ok((at, add_layer(&directory, layer, compression, &progress)?)))
                .collect::<Result<Vec<_>>>()
        })?);
        blobs.sort_by_key(|&(position, _)| position);
        let blobs: Vec<_> = blobs.into_iter().map(|(_, blob)| blob).collect();

        let documents = ImageJson::new(image, &blobs);
        directory.commit(&documents, &blobs)?;
        anyhow::Ok(Written {
            digest: documents.manifest.descriptor.digest.into(),
            layers: layers.len(),
            reused,
        })
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn add_layer(
    directory: &Directory,
    layer: &Layer,
    compression: Compression,
    progress: &ProgressBar,
) -> Result<LayerBlob> {
    let (blob, diff_id) = directory.stage(|file| {
        compression.compress(file, |encoder| {
            let mut tarball = Hashing::new(progress.wrap_write(encoder));
            layer.write(&mut tarball)?;
            Ok(tarball.finish().0)
        })
    })?;
    let mut descriptor = Descriptor::new(compression.media_type(), blob);
    if let Some(key) = layer.key(compression) {
        descriptor.annotations = [(oci::LAYER_KEY.into(), key.into())].into();
    }
    Ok(LayerBlob {
        descriptor,
        diff_id,
    })
}
