//! The first process of the companion's container.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Paths;
use crate::init::Init;
use crate::log::say;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[arg(default_value = pod_spec::names::COMPANION)]
    program: PathBuf,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

/// Never ends by itself: the kubelet would take the pod out of its Service, and start it again.
pub fn run(args: Args) -> Result<ExitCode> {
    let mut init = Init::new()?;
    args.paths.wait_for_secrets(&mut init)?;
    init.retry(|init| {
        init.spawn(Command::new(&args.program).args(&args.arguments))?;
        let status = init.finish();
        ensure!(status == 0, "the companion failed with status {status}");
        say("the companion has finished");
        Ok(())
    });
    while !init.stopping() {
        init.wait(Duration::from_secs(3600));
    }
    Ok(ExitCode::SUCCESS)
}
