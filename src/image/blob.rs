//! Digests and compression.

use std::io::{self, Write};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

const ZSTD_LEVEL: i32 = 3;
const ZSTD_FRAME: usize = 4 << 20;

/// A SHA-256 digest, held as the hexadecimal digits that name its blob.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    pub fn from_hex(hex: &str) -> Option<Self> {
        (hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit())).then(|| Self(hex.into()))
    }

    pub fn hex(&self) -> &str {
        &self.0
    }

    /// The place of its blob in a layout.
    pub fn blob_path(&self) -> String {
        format!("blobs/sha256/{}", self.0)
    }

    fn finish(hasher: Sha256) -> Self {
        let bytes = hasher.finalize();
        Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.strip_prefix("sha256:")
            .and_then(Self::from_hex)
            .ok_or("not a SHA-256 digest")
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("sha256:{}", digest.0)
    }
}

/// A writer that hashes and counts what passes through it.
pub struct Hashing<W> {
    out: W,
    hasher: Sha256,
    size: u64,
}

impl<W> Hashing<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            hasher: Sha256::new(),
            size: 0,
        }
    }

    pub fn finish(self) -> (Digest, u64) {
        (Digest::finish(self.hasher), self.size)
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Every byte of an image passes here, so this is where a long run notices a signal.
        crate::signals::check()?;
        let written = self.out.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[derive(Clone, Copy, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    #[default]
    Zstd,
    /// Slower, for registries and runtimes that do not know zstd
    Gzip,
}

impl Compression {
    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Zstd => "application/vnd.oci.image.layer.v1.tar+zstd",
            Self::Gzip => "application/vnd.oci.image.layer.v1.tar+gzip",
        }
    }

    /// Compresses into `out` what `fill` writes.
    pub(super) fn compress<T>(
        self,
        out: impl Write,
        fill: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Zstd => {
                let mut encoder = Frames::new(out)?;
                let result = fill(&mut encoder)?;
                encoder.flush()?;
                Ok(result)
            }
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out, Default::default());
                let result = fill(&mut encoder)?;
                encoder.finish()?;
                Ok(result)
            }
        }
    }
}

/// Writes zstd as a series of frames. zstd is faster on a whole buffer than on a sliding window.
struct Frames<W> {
    out: W,
    compressor: zstd::bulk::Compressor<'static>,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

impl<W> Frames<W> {
    fn new(out: W) -> io::Result<Self> {
        Ok(Self {
            out,
            compressor: zstd::bulk::Compressor::new(ZSTD_LEVEL)?,
            plain: Vec::with_capacity(ZSTD_FRAME),
            packed: Vec::with_capacity(zstd::zstd_safe::compress_bound(ZSTD_FRAME)),
        })
    }
}

impl<W: Write> Write for Frames<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.plain.len() == ZSTD_FRAME {
            self.flush()?;
        }
        let taken = bytes.len().min(ZSTD_FRAME - self.plain.len());
        self.plain.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Ends the frame.
    fn flush(&mut self) -> io::Result<()> {
        self.compressor
            .compress_to_buffer(&self.plain, &mut self.packed)?;
        self.plain.clear();
        self.out.write_all(&self.packed)
    }
}
