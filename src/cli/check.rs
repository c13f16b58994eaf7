//! `pod-roles check`.

use super::input::NodeArgs;
use super::{Status, print};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// The form of the report
    #[arg(long, default_value = "human")]
    format: Format,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Sarif,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let report = args.node.read()?.report(args.deny_warnings);
    print(&match args.format {
        Format::Human => report.human(),
        Format::Json => report.json(),
        Format::Sarif => report.sarif(),
    })?;
    Ok(report.verdict.into())
}
