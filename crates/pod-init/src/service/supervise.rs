//! The first process of the service's container.

use std::fs;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pod_spec::{Kind, ServicePod};
use rustix::process::Signal;

use super::{Paths, secrets};
use crate::drain::Drain;
use crate::init::{Init, TICK};
use crate::log::say;
use crate::turn::{Step, Turn};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    turn: Turn,
    /// Before a restart, the least time that the service goes on after the pod turned unready
    #[arg(long, default_value_t = 0)]
    drain_seconds: u64,
    /// For a restart, the time from SIGTERM to SIGKILL
    #[arg(long, default_value_t = 30)]
    stop_seconds: u64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { paths, turn, .. } = &args;
    let mut init = Init::new()?;
    // These files are left by the previous container, if there was one.
    let _ = fs::remove_file(turn.running());
    turn.end(Step::Wanted);
    turn.advance(Step::Granted, Step::Restarted);
    turn.advance(Step::Withdrawn, Step::Restarted);

    let Some(document) = paths.wait_for_secrets(&mut init)? else {
        return Ok(ExitCode::SUCCESS);
    };
    let Kind::Service(service) = &document.kind else {
        bail!("the pod `{}` runs no modular service", document.pod);
    };
    // Read before the service can, so that no new value slips in between.
    let watched = secrets(&document).filter(|(_, secret)| secret.restart);
    let watched = watched.map(|(name, _)| {
        let value = fs::read(paths.secrets.join(name));
        Ok((name, value.with_context(|| format!("secret {name}"))?))
    });
    let watched = watched.collect::<Result<Vec<_>>>()?;
    start(&mut init, service)?;
    let running = turn.running();
    fs::write(&running, "").with_context(|| format!("cannot write {}", running.display()))?;

    let changed = || {
        let is_new =
            |name, old: &Vec<u8>| fs::read(paths.secrets.join(name)).is_ok_and(|new| new != *old);
        watched
            .iter()
            .find_map(|(name, old)| is_new(name, old).then_some(name))
    };
    let name = match serve_until(&mut init, changed) {
        Ok(name) => name,
        Err(status) => return Ok(status.into()),
    };
    say(format_args!(
        "new value of {name}: waiting for the turn to restart"
    ));
    turn.ask().context("cannot ask for the turn to restart")?;
    if let Err(status) = withdraw(&mut init, turn, Duration::from_secs(args.drain_seconds)) {
        return Ok(status.into());
    }

    say("stopping the service, so that its container restarts");
    init.signal(Signal::TERM);
    if init.wait(Duration::from_secs(args.stop_seconds)).is_none() {
        say(format_args!(
            "killing the service after {} s",
            args.stop_seconds
        ));
        init.signal(Signal::KILL);
        init.finish();
    }
    Ok(ExitCode::SUCCESS)
}

fn start(init: &mut Init, service: &ServicePod) -> Result<()> {
    for directory in &service.directories {
        let made = fs::create_dir_all(directory);
        made.with_context(|| format!("cannot make {}", directory.display()))?;
    }
    let directory = &service.working_directory;
    let entered = std::env::set_current_dir(directory);
    entered.with_context(|| format!("cannot enter {}", directory.display()))?;
    let (program, arguments) = service
        .argv
        .split_first()
        .context("process.argv is empty")?;
    init.spawn(Command::new(program).args(arguments)).map(drop)
}

/// Waits for the turn, and then until the cluster sends the pod no more connections.
fn withdraw(init: &mut Init, turn: &Turn, drain: Duration) -> Result<(), u8> {
    serve_until(init, || (turn.step() != Some(Step::Wanted)).then_some(()))?;
    let mut drain = Drain::new(drain);
    serve_until(init, || drain.is_over(turn).then_some(()))
}

/// Lets the service run until `event` happens. The error is the status of a service that ended
/// first. A container that was told to stop only waits for that.
fn serve_until<T>(init: &mut Init, mut event: impl FnMut() -> Option<T>) -> Result<T, u8> {
    while !init.stopping() {
        if let Some(event) = event() {
            return Ok(event);
        }
        if let Some(status) = init.wait(TICK) {
            return Err(status);
        }
    }
    Err(init.finish())
}
