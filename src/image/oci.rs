//! The JSON documents of an OCI image. Every map is ordered, so equal images have equal bytes.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Image;
use super::blob::Digest;

pub const LAYOUT_FILE: (&str, &[u8]) = ("oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#);
pub const INDEX_FILE: &str = "index.json";
pub const PLAIN_LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
/// The annotation of an index entry that this program wrote.
pub const WRITER: &str = "eu.fediversity.pod-roles.version";
/// The annotation of a layer that holds [`super::Layer::key`].
pub const LAYER_KEY: &str = "eu.fediversity.pod-roles.inputs";

/// The name of the image within its layout.
const REF_NAME: &str = "latest";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";

/// How a runtime starts the image.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
pub struct Config {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    entrypoint: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cmd: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    env: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    user: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    working_dir: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    stop_signal: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    exposed_ports: BTreeMap<String, Empty>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    volumes: BTreeMap<String, Empty>,
}

#[derive(Deserialize, Serialize)]
struct Empty {}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl Descriptor {
    pub fn new(media_type: &str, (digest, size): (Digest, u64)) -> Self {
        Self {
            media_type: media_type.into(),
            digest,
            size,
            annotations: BTreeMap::new(),
        }
    }
}

/// A layer that has been written.
#[derive(Clone)]
pub struct LayerBlob {
    pub descriptor: Descriptor,
    /// The digest of the tar file before compression.
    pub diff_id: Digest,
}

pub struct JsonBlob {
    pub descriptor: Descriptor,
    pub bytes: Vec<u8>,
}

impl JsonBlob {
    fn new(media_type: &str, value: &Value) -> Self {
        let bytes = value.to_string().into_bytes();
        let descriptor = Descriptor::new(media_type, (Digest::of(&bytes), bytes.len() as u64));
        Self { descriptor, bytes }
    }
}

/// The three JSON files that describe an image.
pub struct ImageJson {
    pub config: JsonBlob,
    pub manifest: JsonBlob,
    pub index: JsonBlob,
}

impl ImageJson {
    pub fn new(image: &Image, layers: &[LayerBlob]) -> Self {
        let (descriptors, diff_ids): (Vec<_>, Vec<_>) = layers
            .iter()
            .map(|layer| (&layer.descriptor, &layer.diff_id))
            .unzip();

        let mut config = json!(image.platform);
        config["created"] = json!("1970-01-01T00:00:01Z");
        config["config"] = json!(image.settings.config);
        config["rootfs"] = json!({ "type": "layers", "diff_ids": diff_ids });
        // Registries of Docker's first format want one entry of history for each layer.
        config["history"] = json!(vec![json!({ "created": config["created"] }); layers.len()]);
        let config = JsonBlob::new(CONFIG, &config);

        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": config.descriptor,
            "layers": descriptors,
        });
        let manifest = JsonBlob::new(MANIFEST, &manifest);

        let mut entry = json!(manifest.descriptor);
        entry["platform"] = json!(image.platform);
        entry["annotations"] = json!({
            "org.opencontainers.image.ref.name": REF_NAME,
            WRITER: env!("CARGO_PKG_VERSION"),
        });
        if let Some(name) = &image.name {
            entry["annotations"]["io.containerd.image.name"] = json!(name);
        }
        let index = json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": [entry] });
        Self {
            config,
            manifest,
            index: JsonBlob::new(INDEX, &index),
        }
    }
}

#[derive(Deserialize)]
pub struct Index {
    pub manifests: Vec<Descriptor>,
}

/// The layers of the image whose manifest is `manifest`. `read` gives the bytes of a blob.
pub fn layers_of(
    manifest: &Digest,
    read: impl Fn(&Digest) -> Result<Vec<u8>>,
) -> Result<Vec<LayerBlob>> {
    #[derive(Deserialize)]
    struct Manifest {
        config: Descriptor,
        layers: Vec<Descriptor>,
    }
    let manifest: Manifest = serde_json::from_slice(&read(manifest)?)?;
    let config: Value = serde_json::from_slice(&read(&manifest.config.digest)?)?;
    let diff_ids = Vec::<Digest>::deserialize(&config["rootfs"]["diff_ids"])?;
    Ok(manifest
        .layers
        .into_iter()
        .zip(diff_ids)
        .map(|(descriptor, diff_id)| LayerBlob {
            descriptor,
            diff_id,
        })
        .collect())
}
