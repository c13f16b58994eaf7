//! The containers of a service role that hold no token: the service, its probe and its companion.

pub mod companion;
pub mod ready;
pub mod supervise;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::files::read_json;
use crate::init::{Init, TICK};
use crate::log::Status;

#[derive(clap::Args)]
struct Paths {
    /// The description of the service
    #[arg(long, default_value = "/etc/pod-roles/service.json")]
    config: PathBuf,
    /// The directory of the secrets
    #[arg(long, default_value = "/run/secrets")]
    secrets: PathBuf,
}

/// What `modules/k8s/service-images.nix` writes into the image.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Service {
    argv: Vec<String>,
    /// To be made before the service starts.
    directories: Vec<PathBuf>,
    working_directory: PathBuf,
    secrets: BTreeMap<String, Secret>,
}

#[derive(Deserialize)]
struct Secret {
    restart: bool,
}

impl Paths {
    /// Returns when each secret is a file, or with `None` when the container must stop.
    fn wait_for_secrets(&self, init: &mut Init) -> Result<Option<Service>> {
        let service: Service = read_json(&self.config)?;
        let mut status = Status::default();
        while !init.stopping() {
            let names = service.secrets.keys().map(String::as_str);
            let missing = Vec::from_iter(names.filter(|name| !self.secrets.join(name).is_file()));
            if missing.is_empty() {
                return Ok(Some(service));
            }
            status.set(format!("waiting for the secrets: {}", missing.join(", ")));
            init.wait(TICK);
        }
        Ok(None)
    }
}
