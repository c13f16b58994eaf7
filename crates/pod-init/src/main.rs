//! The program that runs inside the pods of pod-roles.

mod node;
mod ports;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Boot or probe a pod of the node's image
    Node(node::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Node(args) => node::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("pod-init: {error:#}");
        ExitCode::FAILURE
    })
}
