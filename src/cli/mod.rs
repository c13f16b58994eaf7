//! The command line. Each command has a file of its own.

mod classify;
mod explain;
mod image;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "pod-roles", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Propose a list for each unclassified unit
    Classify(classify::Args),
    /// Show what runs where, and what crosses pods
    Explain(explain::Args),
    /// Write the closure of store paths as an OCI image
    Image(image::Args),
}

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Pass = 0,
    Errors = 1,
    Failure = 2,
    Undecided = 3,
}

/// Runs the command line of this process, and returns its exit status.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Classify(args) => classify::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Image(args) => image::run(args),
    };
    let status = outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        Status::Failure
    });
    ExitCode::from(status as u8)
}
