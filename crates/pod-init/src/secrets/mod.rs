//! The sidecar that turns the answers of OpenBao into files.
//!
//! OpenBao's agent logs in, asks, renews and renders templates. It writes each answer to a private
//! directory, from which this program checks and publishes the secrets.

mod agent;
mod agent_log;
mod answer;
mod env_file;
mod leases;
mod request;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::files::read_json;
use crate::init::{Init, TICK};
use crate::log::Status;
use agent::Agent;
use request::Request;

#[derive(clap::Args)]
pub struct Args {
    /// The server and the secrets
    #[arg(long, default_value = "/etc/pod-roles/secrets.json")]
    config: PathBuf,
    /// Where the secrets go
    #[arg(long, default_value = "/run/secrets")]
    directory: PathBuf,
    /// A private directory that outlives this program
    #[arg(long, default_value = "/run/openbao")]
    state: PathBuf,
    /// The token of the pod's ServiceAccount
    #[arg(long, default_value = "/run/pod-identity/token")]
    identity: PathBuf,
    /// Also write the token for OpenBao to this file
    #[arg(long)]
    token_file: Option<PathBuf>,
}

/// What `modules/k8s/secrets-config.nix` writes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    program: PathBuf,
    address: String,
    ca_certificate: Option<String>,
    auth_path: String,
    auth_role: String,
    refresh_seconds: u32,
    secrets: BTreeMap<String, Secret>,
}

#[derive(Deserialize)]
struct Secret {
    path: String,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    #[serde(flatten)]
    form: Form,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Form {
    Template {
        template: String,
    },
    Field {
        field: String,
        encoding: Option<Encoding>,
        variable: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Base64,
}

/// Starts a dead agent again by itself, because a pod is not ready while a sidecar restarts.
pub fn run(args: Args) -> Result<ExitCode> {
    let mut init = Init::new()?;
    let config: Config = read_json(&args.config)?;
    let mut requests = Request::prepare_all(&config.secrets, &args.state.join("requests"))?;
    let agent = Agent::prepare(&args, &config, &requests)?;
    let leases = agent.leases();
    let mut trouble = Status::default();
    init.retry(|init| {
        agent.start(init)?;
        loop {
            let ended = init.wait(TICK);
            let tended = requests
                .iter_mut()
                .map(|request| request.tend(&args.directory, &leases));
            let errors = tended.filter_map(|result| Some(format!("{:#}", result.err()?)));
            trouble.set(Vec::from_iter(errors).join("; "));
            if let Some(status) = ended {
                bail!("the agent ended with status {status}");
            }
        }
    });
    Ok(ExitCode::SUCCESS)
}
