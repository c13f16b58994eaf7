//! `systemd-creds`, for the credentials of the calling unit.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};

/// Shows the credentials of the unit that calls it
#[derive(Parser)]
#[command(name = "systemd-creds")]
struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Print their names
    List,
    /// Print the values of these
    Cat {
        #[arg(required = true)]
        names: Vec<String>,
    },
}

pub fn run() -> Result<ExitCode> {
    let verb = Args::parse().verb;
    let directory = env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from);
    let directory = directory.context("the unit has no credentials")?;
    match verb {
        Verb::List => {
            for entry in fs::read_dir(directory)? {
                println!("{}", entry?.file_name().display());
            }
        }
        Verb::Cat { names } => {
            for name in names {
                ensure!(!name.contains('/'), "`{name}` is no name for a credential");
                let file = File::open(directory.join(&name));
                let mut file =
                    file.with_context(|| format!("cannot read the credential {name}"))?;
                io::copy(&mut file, &mut io::stdout())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
