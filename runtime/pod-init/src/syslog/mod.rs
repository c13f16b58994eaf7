//! Brings what a unit sends to syslog or to the journal's socket into the log of its container.
//!
//! Only root could bind a socket at `/dev/log`. So a sidecar binds one for each container before that
//! starts, and the kubelet mounts it there. A mount cannot follow a socket that is bound anew, so the
//! sidecar holds each while its container restarts, and the runner holds it while the sidecar does.

mod holder;
mod message;
mod reader;

use std::process::ExitCode;

use anyhow::{Result, bail};
use pod_spec::Kind;
use pod_spec::native::Layout;

pub use self::message::send;
pub use self::reader::Reader;
use crate::document::Documents;
use crate::init::Stoppable;
use crate::volumes;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    documents: Documents,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make what the other containers mount, and give each runner its socket
    Serve,
    /// Return when all of that is there
    Await,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let _stoppable = Stoppable::with_status(0)?;
    match (args.command, args.documents.own()?.kind) {
        (Command::Serve, Kind::Native(pod)) => {
            let layout = Layout::of(&pod);
            volumes::scratch::lay_out(&pod, &layout)?;
            holder::serve(&layout)?;
        }
        (Command::Await, Kind::Native(_)) => drop(holder::connect()?),
        _ => bail!("a pod that boots systemd has its journal"),
    }
    Ok(ExitCode::SUCCESS)
}
