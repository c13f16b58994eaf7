//! The key of a bridge. Both of its ends prove with TLS 1.3 that they have it.
//!
//! The manifests hold an empty Secret for each bridge. The first pod to find it empty fills it, so
//! the key is nowhere but in the cluster, and only the pods at the bridge's ends may read it.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use pod_spec::names::BRIDGES;
use serde_json::{Value, json};

use crate::cluster::{Api, ApiAccess};
use crate::files;
use crate::log::Status;
use crate::tls::Key;

#[derive(clap::Args)]
pub struct Keys {
    #[command(flatten)]
    access: ApiAccess,
    /// Where the keys last as long as the pod, so that a restart needs no API server
    #[arg(long, value_name = "DIRECTORY", default_value = BRIDGES)]
    keep_in: PathBuf,
}

impl Keys {
    pub fn of(&self, secret: &str) -> Result<Key> {
        // The ends of several users share the directory, and each can read only its own files.
        let uid = rustix::process::geteuid().as_raw();
        let file = self.keep_in.join(format!("{secret}.{uid}.json"));
        if let Ok(kept) = fs::read(&file) {
            return Ok(serde_json::from_slice(&kept)?);
        }
        let key = fetch(secret, &self.access)?;
        fs::create_dir_all(&self.keep_in)?;
        files::replace(&file, &serde_json::to_vec(&key)?, 0o600)?;
        Ok(key)
    }
}

/// Tries until the API server has answered.
fn fetch(secret: &str, access: &ApiAccess) -> Result<Key> {
    let api = Api::new(access)?;
    let path = format!("/api/v1/namespaces/{}/secrets/{secret}", access.namespace);
    let mut status = Status::default();
    loop {
        match read_or_make(&api, &path) {
            Ok(Some(key)) => return Ok(key),
            Ok(None) => {}
            Err(error) => {
                status.set(format!(
                    "cannot get the key in the Secret {secret}: {error:#}"
                ));
                std::thread::sleep(4 * crate::init::TICK);
            }
        }
    }
}

/// Gives none after it has tried to fill the Secret, since another pod may have been quicker.
fn read_or_make(api: &Api, path: &str) -> Result<Option<Key>> {
    let mut secret: Value = api.get(path, &[])?;
    let field = |name: &str| secret["data"][name].as_str().map(String::from);
    if let Some((certificate, private)) = field("certificate").zip(field("key")) {
        return Ok(Some(Key {
            certificate,
            private,
        }));
    }
    let made = Key::generate()?;
    secret["data"] = json!({ "certificate": made.certificate, "key": made.private });
    api.update(path, &secret).map(|_| None)
}
