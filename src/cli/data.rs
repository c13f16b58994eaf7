//! `pod-roles data export` and `import`.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::deploy::{TIMEOUT_SECONDS, wait};
use super::input::NodeArgs;
use super::{Status, print_to_stderr};
use crate::cluster::{self, Cluster};
use crate::data::{Selection, Survey, export, import};
use crate::node::Node;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the directories as a tar. The units that write them are stopped meanwhile
    #[command(mut_arg("nix_args", |arg| arg.index(3)))]
    Export {
        #[command(flatten)]
        args: Args,
        /// The archive [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Fill the directories from an export, or from a tar of a machine's /var/lib, and restart the pods
    #[command(mut_arg("nix_args", |arg| arg.index(3)))]
    Import {
        #[command(flatten)]
        args: Args,
        /// The archive [default: standard input]
        #[arg(long, short, value_name = "FILE")]
        input: Option<PathBuf>,
        /// Replace the data that a directory of the archive has in the cluster
        #[arg(long)]
        replace: bool,
    },
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// Only these directories, as the units know them. A relative one is in /var/lib
    #[arg(value_name = "DIRECTORY", index = 2)]
    only: Vec<PathBuf>,
    /// Leave this directory alone
    #[arg(long, value_name = "DIRECTORY")]
    except: Vec<PathBuf>,
    /// The context of kubectl [default: its current one]
    #[arg(long)]
    context: Option<String>,
}

impl Args {
    fn open(self) -> Result<(Node, Cluster, Selection)> {
        let selection = Selection::new(&self.only, &self.except)?;
        let context = cluster::context(self.context)?;
        let node = self.node.read()?.node;
        let cluster = Cluster::new(context, &node);
        print_to_stderr(&format!("The node `{}` is in {cluster}.\n", node.name));
        Ok((node, cluster, selection))
    }
}

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Export { args, output } => run_export(args, output.as_deref()),
        Command::Import {
            args,
            input,
            replace,
        } => run_import(args, input.as_deref(), replace),
    }
}

/// A file is replaced only by a whole archive, which only its owner can read.
fn run_export(args: Args, output: Option<&Path>) -> Result<Status> {
    ensure!(
        output.is_some() || !io::stdout().is_terminal(),
        "an archive is not for a terminal; pass `--output FILE`"
    );
    let cannot_write = || format!("cannot write {}", output.unwrap_or("-".as_ref()).display());
    let draft = |file: &Path| {
        tempfile::Builder::new()
            .prefix(".pod-roles-")
            .tempfile_in(file.with_file_name("."))
    };
    let _delay = output.map(|_| crate::signals::Delay::begin());
    let draft = output.map(draft).transpose().with_context(cannot_write)?;
    let (node, cluster, selection) = args.open()?;
    let survey = Survey::take(&cluster, &node, selection)?;
    let exported = match draft.zip(output) {
        None => export::run(&survey, io::stdout().lock())?,
        Some((draft, file)) => {
            let exported = export::run(&survey, draft.as_file())?;
            draft.as_file().sync_all().with_context(cannot_write)?;
            draft.persist(file).with_context(cannot_write)?;
            exported
        }
    };
    list("Exported", &exported);
    Ok(Status::Pass)
}

fn run_import(args: Args, input: Option<&Path>, may_replace: bool) -> Result<Status> {
    let archive: Box<dyn Read> = match input {
        Some(file) => {
            Box::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        None => {
            ensure!(
                !io::stdin().is_terminal(),
                "pass `--input FILE`, or the archive on standard input"
            );
            Box::new(io::stdin().lock())
        }
    };
    let (node, cluster, selection) = args.open()?;
    let outcome = import::run(
        &Survey::take(&cluster, &node, selection)?,
        archive,
        may_replace,
    )?;
    list("Imported", &outcome.imported);
    list("Left out, since no unit declares them", &outcome.left_out);
    list(
        "Left as they were, since the archive lacks them",
        &outcome.untouched,
    );
    wait(&cluster, TIMEOUT_SECONDS)
}

fn list(title: &str, paths: &[PathBuf]) {
    let lines: String = paths
        .iter()
        .map(|it| format!("  {}\n", it.display()))
        .collect();
    if !lines.is_empty() {
        print_to_stderr(&format!("{title}:\n{lines}"));
    }
}
