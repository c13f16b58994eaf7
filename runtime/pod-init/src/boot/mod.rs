//! What runs in a pod that boots NixOS.

mod health;
mod journal;
mod links;
mod probe;
mod start;

use std::process::ExitCode;

use anyhow::{Result, bail};
use pod_spec::Kind;

pub use self::probe::ensure_up;
use crate::document::Documents;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    documents: Documents,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Prepare the container and become the node's init, in the role that POD_ROLE names
    Boot,
    /// Fail unless the pod's own units are up and its ports are bound
    Ready,
    /// Fail if only a restart of the container can bring the pod's own units up
    Alive,
    /// Return when the container can take its stop signal
    PreStop,
    /// Copy the journal to stdout, and keep the inherited files open, until the container ends
    #[command(hide = true)]
    Journal,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let document = args.documents.own()?;
    let Kind::Systemd(system) = &document.kind else {
        bail!("the pod `{}` has no systemd", document.pod);
    };
    match args.command {
        Command::Boot => start::boot(&document, system),
        Command::Ready => probe::ready(&document, system),
        Command::Alive => probe::alive(&document, system),
        Command::PreStop => start::pre_stop(&document),
        Command::Journal => journal::follow(system),
    }?;
    Ok(ExitCode::SUCCESS)
}
