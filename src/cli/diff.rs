//! `pod-roles diff`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::generate::planned;
use super::input::NodeArgs;
use super::{Status, print};
use crate::diff::{Diff, Snapshot};
use crate::generate::{as_written, plan_files};
use crate::plan::Plan;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// An earlier output of `generate`
    #[arg(long, value_name = "DIR")]
    against: PathBuf,
    /// The form of the result
    #[arg(long, default_value = "human")]
    format: Format,
    /// The tag that the next `generate` will be given
    #[arg(long, value_parser = super::generate::tag)]
    tag: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Markdown
    Human,
    Json,
}

pub fn run(args: Args) -> Result<Status> {
    let directory = args.against.display();
    let old = Snapshot::read(|name| read(&args.against.join(name)))
        .with_context(|| format!("cannot use {directory} as an output of `generate`"))?;
    let node = match planned(&args.node, args.tag.is_some(), false)? {
        Ok(reading) => reading.node,
        Err(status) => return Ok(status),
    };
    ensure!(
        args.tag.is_some() || !node.tags.is_empty(),
        "only Nix can tell whether an image has changed; evaluate the node, or pass `--tag`"
    );
    let files = plan_files(&Plan::new(&node, args.tag.as_deref().unwrap_or_default()));
    let diff = Diff::between(&old, &Snapshot::read(|name| Ok(files.get(name).cloned()))?);
    print(&match args.format {
        Format::Human => diff.markdown(),
        Format::Json => diff.json(),
    })?;
    Ok(Status::Pass)
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    let text = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes
            .map_err(Into::into)
            .and_then(|it| anyhow::Ok(String::from_utf8(as_written(&it))?)),
    };
    text.map(Some)
        .with_context(|| format!("cannot read {}", path.display()))
}
