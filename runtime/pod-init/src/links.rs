//! `pod-init links`: the bridges between the pods of a node, and the order of their units.

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::bridges::key::Keys;
use crate::bridges::{entrance, exit, login};
use crate::init::Stoppable;
use crate::units::{Paths, Pod};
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
        keys: Keys,
    },
    /// Connect those connections to the servers of this pod, as the user with this number
    Exit {
        uid: u32,
        /// Also do what `answer` does
        #[arg(long)]
        answer: bool,
        #[command(flatten)]
        keys: Keys,
    },
    /// Run the proxy of the pod's login with this index
    Login { index: usize },
    /// Tell other pods whether a unit of this pod is up
    Answer,
    /// Return when the units of other pods are up that this unit waits for
    Await { unit: String },
}

pub fn run(Args { paths, command }: Args) -> Result<ExitCode> {
    let document = paths.documents.own()?;
    let _stoppable = Stoppable::with_status(0)?;
    let _boot = volumes::scratch::join_boot();
    let links = &document.links;
    match command {
        Command::Enter { keys } => entrance::run(&links.entrances, &keys)?,
        Command::Exit { uid, answer, keys } => {
            let exits = links.exits.iter().find(|it| it.uid == uid);
            let exits = exits.context("no bridge connects as this user")?;
            let pod = Pod::open(&paths).ok();
            if answer {
                let (listener, document) = (answers::listen()?, document.clone());
                std::thread::spawn(move || answers::serve(&listener, &paths, &document));
            }
            exit::run(exits, pod.as_ref(), &keys)?;
        }
        Command::Login { index } => login::run(links.logins.get(index).context("no such login")?)?,
        Command::Answer => answers::serve(&answers::listen()?, &paths, &document)?,
        Command::Await { unit } => waits::await_all(&document, &unit),
    }
    Ok(ExitCode::SUCCESS)
}
