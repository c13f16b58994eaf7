//! What runs in a pod of the node's image.

mod boot;
mod config;
mod health;
mod journal;
mod probe;
mod systemd;

use std::path::PathBuf;
use std::process::ExitCode;

use config::Config;

/// Boot makes this directory anew. The activation script and the preStop hook leave marks in it.
const MARKS: &str = "/run/pod-roles";
/// The last snippet of the activation script writes this file if no snippet failed.
const ACTIVATED: &str = "/run/pod-roles/activated";
/// Tells a boot that waits for the volume to give up.
const STOPPING: &str = "/run/pod-roles/stopping";
/// The answer of such a boot.
const GAVE_UP: &str = "/run/pod-roles/gave-up";

#[derive(clap::Args)]
pub struct Args {
    /// The description of the node's pods
    #[arg(long, global = true, default_value = "/pod-roles.json")]
    config: PathBuf,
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
    /// Fail unless the description is valid and its programs exist
    Validate,
    /// Copy the journal to stdout, and keep stdin open, until the container ends
    #[command(hide = true)]
    Journal,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::read(&args.config)?;
    match args.command {
        Command::Boot => boot::boot(&config, &args.config),
        Command::Ready => probe::ready(&config),
        Command::Alive => probe::alive(&config),
        Command::PreStop => boot::pre_stop(&config),
        Command::Validate => config.validate(),
        Command::Journal => journal::follow(&config),
    }?;
    Ok(ExitCode::SUCCESS)
}
