//! The document that `modules/k8s/node-image.nix` writes into the image.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::ports::Port;

pub const MAIN: &str = "main";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Activates the system, and then runs systemd with its own arguments.
    pub init: PathBuf,
    pub systemctl: PathBuf,
    pub journalctl: PathBuf,
    /// By `main`, or the name of a role that runs this image.
    pub pods: BTreeMap<String, Pod>,
    /// The names of `systemd.services` that no probe looks at.
    pub exempt: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pod {
    /// The names of `systemd.services` that are the pod's own.
    pub units: BTreeSet<String>,
    pub ports: Vec<Port>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(self.pods.contains_key(MAIN), "`pods` has no `{MAIN}`");
        for program in [&self.init, &self.systemctl, &self.journalctl] {
            ensure!(program.is_file(), "{} is not a file", program.display());
        }
        Ok(())
    }

    /// The name and the description of the pod that this process runs in.
    pub fn own_pod(&self) -> Result<(&str, &Pod)> {
        let role = env::var_os("POD_ROLE").unwrap_or_default();
        let role = role.to_string_lossy();
        if let Some((name, pod)) = self.pods.get_key_value(&*role) {
            return Ok((name, pod));
        }
        let known = Vec::from_iter(self.pods.keys().map(String::as_str)).join(", ");
        if role.is_empty() {
            bail!("POD_ROLE is not set, so no unit would run. Set it to one of: {known}");
        }
        bail!("POD_ROLE is {role:?}, an unknown role in this image. Set it to one of: {known}")
    }
}
