//! `pod-roles explain`.

use anyhow::{Context, Result};

use super::input::NodeArgs;
use super::{Status, print, print_to_stderr};
use crate::advice::explain::{self, Format};
use crate::finding::{Code, Severity};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: Option<NodeArgs>,
    /// A table, or a picture
    #[arg(long, default_value = "table")]
    format: Format,
    /// Print the page of a finding instead
    #[arg(long, exclusive = true, hide_possible_values = true)]
    code: Option<Code>,
}

pub fn run(args: Args) -> Result<Status> {
    if let Some(code) = args.code {
        print(explain::page(code).with_context(|| format!("`{code}` has no page"))?)?;
        return Ok(Status::Pass);
    }
    let input = args.node.context("give a NODE or `--code`")?;
    let reading = input.read()?;
    let units = reading.node.unit_files();
    let has = |severity| {
        reading
            .findings
            .iter()
            .any(|finding| finding.severity == severity)
    };
    if has(Severity::Error) {
        print_to_stderr("note: the node has errors; `pod-roles check` shows them\n");
    }
    if has(Severity::Undecided) {
        print_to_stderr("note: a part of the node needs evaluation, and is not shown\n");
    } else if units.is_none() {
        print_to_stderr("note: the links between pods need evaluation or `--units`\n");
    }
    print(&explain::render(
        &reading.node,
        &units.unwrap_or_default(),
        args.format,
    ))?;
    Ok(Status::Pass)
}
