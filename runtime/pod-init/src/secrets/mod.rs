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

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use pod_spec::names;

use crate::document::Documents;
use crate::init::{Init, TICK};
use crate::log::Status;
use agent::Agent;
use request::Request;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    documents: Documents,
    /// Which of the pod's agents this is
    #[arg(long, default_value = names::AGENT)]
    agent: String,
    /// Where the secrets go
    #[arg(long, default_value = names::SECRETS)]
    directory: PathBuf,
    /// A private directory that outlives this program
    #[arg(long, default_value = names::AGENT_STATE)]
    state: PathBuf,
    /// The directory with the token of the pod's ServiceAccount
    #[arg(long, default_value = names::IDENTITY)]
    identity: PathBuf,
    /// Also write the token for OpenBao to this file
    #[arg(long)]
    token_file: Option<PathBuf>,
}

/// Starts a dead agent again by itself, because a pod is not ready while a sidecar restarts.
pub fn run(args: Args) -> Result<ExitCode> {
    let mut init = Init::new()?;
    let document = args.documents.own()?;
    let config = document
        .agents
        .get(&args.agent)
        .with_context(|| format!("the pod has no agent `{}`", args.agent))?;
    let mut requests = Request::prepare_all(&config.secrets, &args.state.join("requests"))?;
    let agent = Agent::prepare(&args, config, &requests)?;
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
            trouble.set(errors.collect::<Vec<_>>().join("; "));
            if let Some(status) = ended {
                bail!("the agent ended with status {status}");
            }
        }
    });
    Ok(ExitCode::SUCCESS)
}
