//! The readiness probe of the service's container.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use pod_spec::{Port, Protocol};

use crate::ports::ensure_bound;
use crate::turn::{Step, Turn};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    turn: Turn,
    /// A TCP port at which the service must listen
    #[arg(long)]
    tcp: Vec<u16>,
    /// A UDP port that the service must have bound
    #[arg(long)]
    udp: Vec<u16>,
}

pub fn run(Args { turn, tcp, udp }: Args) -> Result<ExitCode> {
    turn.advance(Step::Granted, Step::Withdrawn);
    ensure!(
        turn.step() != Some(Step::Withdrawn),
        "the service restarts for a new value of a secret"
    );
    ensure!(turn.running().exists(), "the service waits for its secrets");
    for (protocol, numbers) in [(Protocol::Tcp, tcp), (Protocol::Udp, udp)] {
        let ports: Vec<_> = numbers
            .into_iter()
            .map(|port| Port { port, protocol })
            .collect();
        ensure_bound(&ports)?;
    }
    turn.end(Step::Restarted);
    Ok(ExitCode::SUCCESS)
}
