//! `pod-init links`: the bridges between the pods of a node, and the order of their units.

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::bridges::{entrance, exit};
use crate::cluster::ApiAccess;
use crate::init::Stoppable;
use crate::units::Paths;
use crate::{answers, volumes, waits};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Listen where the servers of other pods do, and carry each connection there
    Enter {
        #[command(flatten)]
        access: ApiAccess,
    },
    /// Connect those connections to the servers of this pod, as the user with this number
    Exit {
        uid: u32,
        #[command(flatten)]
        access: ApiAccess,
    },
    /// Tell other pods whether a unit of this pod is up
    Answer,
    /// Return when the units of other pods are up that this unit waits for
    Await { unit: String },
}

pub fn run(Args { paths, command }: Args) -> Result<ExitCode> {
    let document = paths.documents.own()?;
    let _stoppable = Stoppable::with_status(0)?;
    let _boot = volumes::scratch::join_boot();
    match command {
        Command::Enter { access } => entrance::run(&document.links.entrances, &access)?,
        Command::Exit { uid, access } => {
            let exits = document.links.exits.iter().find(|it| it.uid == uid);
            exit::run(exits.context("no bridge connects as this user")?, &access)?;
        }
        Command::Answer => answers::serve(&paths, &document)?,
        Command::Await { unit } => waits::await_all(&document, &unit),
    }
    Ok(ExitCode::SUCCESS)
}
