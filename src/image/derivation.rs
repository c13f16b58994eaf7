//! The builder of `nix/image.nix`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::closure::PathInfo;
use super::{Closure, Compression, Image, ImageSettings};

/// The structured attributes of the derivation.
#[derive(Deserialize)]
struct Attributes {
    /// Nix fills this in, as `exportReferencesGraph` asks.
    closure: Vec<PathInfo>,
    shared: Vec<Vec<String>>,
    settings: ImageSettings,
    absent: Vec<String>,
    architecture: String,
    compression: Compression,
    outputs: OutputPaths,
}

#[derive(Deserialize)]
struct OutputPaths {
    out: PathBuf,
}

pub fn build() -> Result<()> {
    let file = std::env::var_os("NIX_ATTRS_JSON_FILE")
        .context("NIX_ATTRS_JSON_FILE is not set; only nix/image.nix passes --derivation")?;
    let attributes: Attributes = serde_json::from_slice(&std::fs::read(file)?)
        .context("the arguments of the image are wrong")?;
    let mut image = Image {
        closure: Closure::new(attributes.closure, attributes.shared)?,
        settings: attributes.settings,
        platform: attributes.architecture.parse()?,
        name: None,
    };
    super::documents::validate(&mut image.settings.contents, &image.closure)?;
    super::absent::ensure_unnamed(&attributes.absent, &image.closure)?;
    super::write_layout(&image, attributes.compression, &attributes.outputs.out)?;
    Ok(())
}
