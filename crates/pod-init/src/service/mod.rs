//! The containers of a service role that hold no token: the service, its probe and its companion.

pub mod companion;
pub mod ready;
pub mod supervise;

use std::path::PathBuf;

use anyhow::Result;
use pod_spec::{Document, Secret, names};

use crate::document::Documents;
use crate::held;
use crate::init::{Init, TICK};
use crate::log::Status;

#[derive(clap::Args)]
struct Paths {
    #[command(flatten)]
    documents: Documents,
    /// The directory of the secrets
    #[arg(long, default_value = names::SECRETS)]
    secrets: PathBuf,
}

fn secrets(document: &Document) -> impl Iterator<Item = (&String, &Secret)> {
    document.agents.values().flat_map(|agent| &agent.secrets)
}

impl Paths {
    /// Returns when each secret is a file and no earlier pod runs the service, or with `None` when
    /// the container must stop.
    fn wait_for_secrets(&self, init: &mut Init) -> Result<Option<Document>> {
        let document = self.documents.own()?;
        let mut status = Status::default();
        while !init.stopping() {
            let missing: Vec<_> = secrets(&document)
                .map(|(name, _)| name.as_str())
                .filter(|name| !self.secrets.join(name).is_file())
                .collect();
            let mut units = document.links.units.keys();
            match units.find_map(|it| held::reason(&document, &format!("{it}.service"))) {
                Some(reason) => status.set(reason),
                None if missing.is_empty() => return Ok(Some(document)),
                None => status.set(format!("waiting for the secrets: {}", missing.join(", "))),
            }
            init.wait(TICK);
        }
        Ok(None)
    }
}
