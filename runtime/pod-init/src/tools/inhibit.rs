//! `systemd-inhibit`. A pod does not sleep, and no unit can put off its end.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

/// Runs a command
#[derive(Parser)]
#[command(name = "systemd-inhibit")]
struct Args {
    /// These change nothing
    #[arg(long, aliases = ["who", "why", "mode"])]
    what: Vec<String>,
    #[arg(long, hide = true)]
    no_ask_password: bool,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn run() -> Result<ExitCode> {
    let command = Args::parse().command;
    let error = Command::new(&command[0]).args(&command[1..]).exec();
    Err(error).with_context(|| format!("cannot start {}", command[0]))
}
