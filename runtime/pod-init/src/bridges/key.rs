//! The key of a bridge. Both of its ends prove with TLS 1.3 that they have it.
//!
//! The manifests hold an empty Secret for each bridge. The first pod to find it empty fills it, so
//! the key is nowhere but in the cluster, and only the pods at the bridge's ends may read it.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cluster::{Api, ApiAccess};
use crate::log::Status;
use crate::tls::Key;

/// Tries until the API server has answered.
pub fn of(secret: &str, access: &ApiAccess) -> Result<Key> {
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
