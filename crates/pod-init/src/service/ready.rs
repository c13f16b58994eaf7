//! The readiness probe of the service's container.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use pod_spec::{Port, Protocol};

use crate::ports::ensure_bound;
use crate::turn::Turn;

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
    let tcp = tcp.into_iter().map(Port::tcp);
    let protocol = Protocol::Udp;
    let udp = udp.into_iter().map(|port| Port { port, protocol });
    let ports: Vec<_> = tcp.chain(udp).collect();
    turn.probe(|| {
        ensure!(turn.running().exists(), "the service waits for its secrets");
        ensure_bound(&ports)
    })?;
    Ok(ExitCode::SUCCESS)
}
