//! Store closures as OCI images.
//!
//! A [`Closure`] is cut into [`Layer`]s (`layering`). Each layer is a tar file (`tarball`), which
//! becomes a blob (`blob`) of a layout on disk (`layout`) or of an archive on a pipe (`stream`).

mod absent;
mod archive;
mod blob;
mod closure;
mod contents;
mod derivation;
mod documents;
mod layer;
mod layering;
mod layout;
mod native;
mod oci;
mod push;
mod stream;
mod tarball;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;

pub use crate::platform::Platform;
pub use archive::write as write_archive;
pub use blob::Compression;
pub use closure::Closure;
pub use derivation::build as build_derivation;
use layer::Layer;
pub use layout::write as write_layout;
pub use push::{ExistingTag, push};
pub use stream::write as write_stream;

/// Each thread holds a compressor and its buffers, so this bounds the memory.
const MAX_THREADS: usize = 12;

/// What an image holds beside its closure.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageSettings {
    contents: contents::Contents,
    config: oci::Config,
}

pub struct Image {
    pub closure: Closure,
    pub settings: ImageSettings,
    pub platform: Platform,
    /// The name under which containerd and Docker import it.
    pub name: Option<String>,
}

impl Image {
    /// The layers, from the bottom up.
    fn layers(&self) -> Vec<Layer<'_>> {
        let store = layering::cut(&self.closure).into_iter().map(Layer::Store);
        store
            .chain([Layer::Contents(&self.settings.contents)])
            .collect()
    }
}

fn thread_pool() -> Result<rayon::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let asked = std::env::var("NIX_BUILD_CORES").ok();
    let asked = asked.and_then(|n| n.parse().ok()).filter(|&n| n > 0);
    let threads = asked.unwrap_or(cores).min(MAX_THREADS);
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?)
}

/// A bar on standard error, if that is a terminal.
fn progress_bar(bytes: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    Ok(ProgressBar::new(bytes)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}
