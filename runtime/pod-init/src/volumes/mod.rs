//! The files of a pod: its directories, the data on its volumes, and its secret files.
//!
//! `pod_spec::native::PathRules` says what a native pod needs, and `pod_spec::Mounts` says what each
//! container sees. This module does the work.

mod accounts;
pub mod booted;
mod claims;
pub mod cleaning;
mod content;
mod declared;
pub mod fence;
#[cfg(test)]
mod fixture;
mod fs_group;
pub mod keeper;
pub mod lock;
pub mod maker;
mod renumber;
pub mod scratch;
pub(crate) mod squash;
mod start;
pub(crate) mod storage;
pub mod stream;
pub mod swap;
mod take_over;
pub(crate) mod tree;
mod unit_directories;

use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use pod_spec::{Document, Kind, StableIds};

pub use start::{apply_again, enter};
pub use unit_directories::{
    has_stale_bind, make_directories, readable, remove_runtime_directories,
};

use crate::document::Documents;
use crate::init::Stoppable;
use crate::log::say;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    documents: Documents,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make the pod's volumes and directories fit for its units, as an init container
    Prepare,
    /// Finish that in a pod that boots NixOS, once its users exist
    Settle,
    /// Keep the pod's secret files current
    Keep,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let document = args.documents.own()?;
    let (_stoppable, _boot) = (Stoppable::new()?, scratch::join_boot());
    match (args.command, &document.kind) {
        (Command::Prepare, Kind::Native(pod)) => start::prepare(pod, &document.links.entrances),
        (Command::Prepare, Kind::Systemd(pod)) => booted::prepare(pod),
        (Command::Settle, Kind::Systemd(pod)) => booted::settle(&document, pod),
        (Command::Keep, Kind::Native(pod)) => keeper::of_native(&document, pod)?.run(),
        (Command::Keep, Kind::Systemd(pod)) => booted::keeper(&document, pod)?.run(),
        _ => bail!("this is no command for the pod `{}`", document.pod),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the files of the main claim the numbers that their users have on every other claim. Only
/// root can, and in a pod without root each user takes its own files over later.
pub fn use_stable_ids(document: &Document) -> Result<()> {
    match &document.kind {
        Kind::Native(pod) if tree::own_uid() == 0 => renumber::to_stable(&StableIds {
            users: pod
                .users
                .iter()
                .map(|(name, it)| (name.clone(), it.uid))
                .collect(),
            groups: pod.groups.clone(),
        }),
        Kind::Systemd(pod) => renumber::to_stable(&pod.ids),
        _ => Ok(()),
    }
}

/// Asks until the answer is there. A wait that is not short says in the log what it is for.
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    const QUICK_TRIES: u32 = 100;
    let mut tries = 0;
    loop {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        if tries == QUICK_TRIES {
            say(format_args!("waiting for {what}"));
        }
        sleep(Duration::from_millis(if tries < QUICK_TRIES {
            20
        } else {
            200
        }));
        tries = tries.saturating_add(1);
    }
}

fn wait_for_file(what: &str, path: &std::path::Path) -> Result<()> {
    wait_for(what, || Ok(path.try_exists()?.then_some(())))
}
