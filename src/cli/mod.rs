//! The command line. Each command has a file of its own.

mod build;
mod check;
mod classify;
mod data;
mod deploy;
mod diff;
mod explain;
mod generate;
mod image;
mod input;
mod locations;
mod manual;
mod render;
mod split;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::report::Verdict;
pub use input::report_of;

const EXIT_STATUS: &str =
    "Exit status: 0 pass, 1 errors found, 2 the tool could not do its job, 3 undecided.";

#[derive(Parser)]
#[command(name = "pod-roles", version, about, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a module that makes a machine's configuration a working split
    Split(split::Args),
    /// Check a node, build and push its images, apply its manifests, and wait for its pods
    Deploy(deploy::Args),
    /// Copy the lasting directories of a running node to or from a tar
    #[command(subcommand)]
    Data(data::Command),
    /// Report all mistakes in a node's roles
    Check(check::Args),
    /// Check a node, then write its plan, its image derivations and its manifests
    Generate(generate::Args),
    /// Check a node, then build its images
    Build(build::Args),
    /// Say which pods the next apply restarts, and why
    Diff(diff::Args),
    /// Propose a list for each unclassified unit
    Classify(classify::Args),
    /// Show what runs where, and what crosses pods
    Explain(explain::Args),
    /// Write the closure of store paths as an OCI image
    Image(image::Args),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    #[command(hide = true)]
    Render(render::Args),
}

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Pass = 0,
    Errors = 1,
    Failure = 2,
    Undecided = 3,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Errors,
            Verdict::Undecided => Self::Undecided,
        }
    }
}

/// Runs the command line of this process, and returns its exit status.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Split(args) => split::run(args),
        Command::Deploy(args) => deploy::run(args),
        Command::Data(command) => data::run(command),
        Command::Check(args) => check::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Build(args) => build::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Classify(args) => classify::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Image(args) => image::run(args),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
        Command::Render(args) => render::run(args),
    };
    let status = outcome.unwrap_or_else(|error| {
        print_to_stderr(&format!("error: {error:#}\n"));
        Status::Failure
    });
    ExitCode::from(status as u8)
}

/// Writes to standard output, with colours only on a terminal. A reader may stop early.
fn print(text: &str) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write to standard output"))
        }
        _ => Ok(()),
    }
}

fn print_to_stderr(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
