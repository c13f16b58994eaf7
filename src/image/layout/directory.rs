//! The directory of a layout, changed so that it holds a whole image at every moment.
//!
//! New blobs wait in a staging directory. When all are on disk they join the old ones, one rename
//! replaces `index.json`, and only then do the stale blobs go.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, ensure};

use crate::image::blob::{Digest, Hashing};
use crate::image::oci::{self, ImageJson, Index, LayerBlob};
use crate::lock::DirectoryLock;

/// Also marks the directory as ours if the first run is killed before it has an index.
const STAGING: &str = ".pod-roles-partial";

pub struct Directory {
    path: PathBuf,
    staging: PathBuf,
    earlier: Vec<LayerBlob>,
    syncs: Mutex<Vec<JoinHandle<io::Result<()>>>>,
    _lock: DirectoryLock,
}

impl Directory {
    /// Waits until no other run writes to `path`. Refuses a directory that another program filled.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = DirectoryLock::take(path)?;
        let staging = path.join(STAGING);
        let earlier = earlier_layers(path, &staging)?;
        fs::create_dir_all(&staging)?;
        for leftover in fs::read_dir(&staging)? {
            fs::remove_file(leftover?.path())?;
        }
        Ok(Self {
            path: path.into(),
            staging,
            earlier,
            syncs: Mutex::default(),
            _lock: lock,
        })
    }

    /// The layer of the earlier image that has this key, if its blob is still there.
    pub fn layer(&self, key: &Digest) -> Option<LayerBlob> {
        let key = String::from(key.clone());
        let blob = self
            .earlier
            .iter()
            .find(|blob| blob.descriptor.annotations.get(oci::LAYER_KEY) == Some(&key))?;
        let file = fs::metadata(self.path.join(blob.descriptor.digest.blob_path())).ok()?;
        (file.len() == blob.descriptor.size).then(|| blob.clone())
    }

    /// Stages the blob that `fill` writes. Returns its digest and size, and what `fill` returns.
    pub fn stage<T>(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<((Digest, u64), T)> {
        let mut file = tempfile::Builder::new().make_in(&self.staging, |p| File::create_new(p))?;
        let mut hashing = Hashing::new(file.as_file_mut());
        let result = fill(&mut hashing)?;
        let (digest, size) = hashing.finish();
        let file = file.persist(self.staging.join(digest.hex()))?;
        // The disk works on this blob while the caller compresses the next.
        let sync = thread::spawn(move || file.sync_all());
        self.syncs.lock().expect("no holder panics").push(sync);
        Ok(((digest, size), result))
    }

    pub fn commit(self, documents: &ImageJson, layers: &[LayerBlob]) -> Result<()> {
        let mut wanted: Vec<_> = layers.iter().map(|blob| &blob.descriptor.digest).collect();
        for document in [&documents.config, &documents.manifest] {
            self.stage(|file| Ok(file.write_all(&document.bytes)?))?;
            wanted.push(&document.descriptor.digest);
        }
        let top = [oci::LAYOUT_FILE, (oci::INDEX_FILE, &documents.index.bytes)];
        for (name, bytes) in top {
            fs::write(self.staging.join(name), bytes)?;
            sync(&self.staging.join(name))?;
        }
        for sync in self.syncs.lock().expect("no holder panics").drain(..) {
            sync.join().expect("a sync does not panic")?;
        }

        let blobs = self.path.join("blobs/sha256");
        fs::create_dir_all(&blobs)?;
        for digest in blobs_in(&self.staging)? {
            fs::rename(self.staging.join(digest.hex()), blobs.join(digest.hex()))?;
        }
        sync(&blobs)?;
        for (name, _) in top {
            fs::rename(self.staging.join(name), self.path.join(name))?;
        }
        sync(&self.path)?;

        for stale in blobs_in(&blobs)?.iter().filter(|d| !wanted.contains(d)) {
            fs::remove_file(blobs.join(stale.hex()))?;
        }
        Ok(())
    }
}

impl Drop for Directory {
    /// Whatever cannot be removed now, the next run removes.
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
        if !self.path.join(oci::INDEX_FILE).exists() {
            let _ = fs::remove_dir_all(self.path.join("blobs"));
            let _ = fs::remove_file(self.path.join(oci::LAYOUT_FILE.0));
        }
    }
}

fn earlier_layers(path: &Path, staging: &Path) -> Result<Vec<LayerBlob>> {
    const FOREIGN: &str =
        "it holds files that `pod-roles image` did not write; name a new or an empty directory";
    let index = match fs::read(path.join(oci::INDEX_FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(
                staging.exists() || fs::read_dir(path)?.next().is_none(),
                FOREIGN
            );
            return Ok(Vec::new());
        }
        index => index?,
    };
    let Index { manifests } = serde_json::from_slice(&index).ok().context(FOREIGN)?;
    ensure!(
        manifests.len() == 1 && manifests[0].annotations.contains_key(oci::WRITER),
        FOREIGN
    );
    let read = |digest: &Digest| {
        let bytes = fs::read(path.join(digest.blob_path()))?;
        ensure!(Digest::of(&bytes) == *digest, "damaged");
        Ok(bytes)
    };
    // A damaged image has nothing to reuse, and the new one replaces it.
    Ok(oci::layers_of(&manifests[0].digest, read).unwrap_or_default())
}

fn blobs_in(directory: &Path) -> Result<Vec<Digest>> {
    let mut digests = Vec::new();
    for entry in fs::read_dir(directory)? {
        digests.extend(entry?.file_name().to_str().and_then(Digest::from_hex));
    }
    Ok(digests)
}

fn sync(path: &Path) -> Result<()> {
    Ok(File::open(path)?.sync_all()?)
}
