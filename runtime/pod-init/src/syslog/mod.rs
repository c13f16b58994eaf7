//! Brings what a unit sends to syslog or to the journal's socket into the log of its container.
//!
//! Only root could bind a socket at `/dev/log`. So a sidecar binds one for each container before that
//! starts, and the kubelet mounts it there. A mount cannot follow a socket that is bound anew, so the
//! sidecar holds each while its container restarts, and the runner holds it while the sidecar does.

mod holder;
mod message;
mod probes;
mod reader;

use std::process::ExitCode;
use std::thread;

use anyhow::Result;
use pod_spec::names::PROBE_PORT;
use signal_hook::iterator::Signals;

pub use self::message::send;
use self::probes::Probes;
pub use self::reader::{Reader, receive};
use crate::bridges::exit::listen_for_pods;
use crate::init::{STOP, Stoppable};
use crate::log::say;
use crate::units::{Holder, Paths, Pod};
use crate::volumes;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make what the other containers mount, give each runner its socket, hold the table of units,
    /// and answer the probes
    Serve {
        /// The URL of the application's own check, which the probe at /health stands for
        #[arg(long)]
        health: Option<String>,
    },
    /// Return when all of that is there
    Await,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let stoppable = Stoppable::with_status(0)?;
    let pod = Pod::open(&args.paths)?;
    let Command::Serve { health } = args.command else {
        return holder::connect().map(|_| ExitCode::SUCCESS);
    };
    let (probes, listener) = (Probes::new(&pod, health), listen_for_pods(PROBE_PORT)?);
    volumes::scratch::lay_out(&pod.native, &pod.layout)?;
    let table = Holder::new(&pod)?;
    let mut signals = Signals::new(STOP)?;
    drop(stoppable);
    thread::scope(|scope| {
        scope.spawn(|| end(table.serve()));
        scope.spawn(|| end(holder::serve(&pod.layout)));
        scope.spawn(|| end(probes.serve(&listener)));
        signals.forever().next();
        table.outlast_runners();
        end(Ok(()))
    })
}

fn end(outcome: Result<()>) -> ! {
    let failure = outcome.inspect_err(|error| say(format_args!("{error:#}")));
    std::process::exit(failure.is_err().into())
}
