//! `systemd-cat`.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

use crate::syslog;

/// Sends its input, or the output of a command, to the log of the container
#[derive(Parser)]
#[command(name = "systemd-cat")]
struct Args {
    #[arg(short = 't', long)]
    identifier: Option<String>,
    /// The log of a container has no priorities, so these change nothing
    #[arg(short, long, aliases = ["stderr-priority", "level-prefix"])]
    priority: Vec<String>,
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
}

pub fn run() -> Result<ExitCode> {
    let args = Args::parse();
    let program = args.command.first();
    let name = program
        .and_then(|it| it.rsplit('/').next())
        .unwrap_or("cat");
    let forward = |lines: &mut dyn BufRead| {
        let send = |line: io::Result<Vec<u8>>| {
            syslog::send(args.identifier.as_deref().unwrap_or(name), &line?)
        };
        lines
            .split(b'\n')
            .try_for_each(send)
            .context("cannot write to the log")
    };
    let Some(program) = program else {
        return forward(&mut io::stdin().lock()).map(|()| ExitCode::SUCCESS);
    };
    let (reader, writer) = io::pipe()?;
    let child = Command::new(program)
        .args(&args.command[1..])
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn();
    let mut child = child.with_context(|| format!("cannot start {program}"))?;
    forward(&mut BufReader::new(reader))?;
    let status = child.wait()?;
    let code = status.code().or(status.signal().map(|it| 128 + it));
    Ok((code.unwrap_or(1) as u8).into())
}
