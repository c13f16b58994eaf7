//! `pod-roles render`, the builder of the derivations of `nix/describe/render.nix`.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Status, print_to_stderr, report_of};
use crate::advice::explain::{self, Format};
use crate::manifests;
use crate::node::EvaluatedNode;
use crate::plan::Plan;
use crate::read::named_files::add_named_files;
use crate::read::unit_directory::read_directory;
use crate::report::Verdict;

#[derive(clap::Args)]
pub struct Args {
    what: What,
    /// The JSON of `nix/describe`
    description: PathBuf,
    #[arg(long)]
    output: PathBuf,
    #[arg(long)]
    units: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Check,
    /// The table of `pod-roles explain`
    Explanation,
    Plan,
    Manifests,
    /// The manifests, the files for OpenBao, and the scripts that apply both
    Deployment,
}

pub fn run(args: Args) -> Result<Status> {
    let mut node = EvaluatedNode::read(&fs::read_to_string(&args.description)?)?;
    add_named_files(&mut node);
    node.built_units = args.units.as_deref().map(read_directory).transpose()?;
    let report = report_of(&node);
    print_to_stderr(&report.human());
    if report.verdict != Verdict::Pass {
        return Ok(report.verdict.into());
    }

    let plan = Plan::new(&node, "");
    let write_below = |directory: &str| -> Result<()> {
        for (path, text) in manifests::render(&plan) {
            if let Some(name) = path.strip_prefix(directory) {
                let file = args.output.join(name);
                fs::create_dir_all(file.parent().unwrap_or(&args.output))?;
                fs::write(file, text)?;
            }
        }
        Ok(())
    };
    match args.what {
        What::Check => fs::write(&args.output, report.json())?,
        What::Explanation => {
            let units = node.unit_files().unwrap_or_default();
            fs::write(&args.output, explain::render(&node, &units, Format::Table))?;
        }
        What::Plan => fs::write(&args.output, plan.json())?,
        What::Manifests => write_below("manifests/")?,
        What::Deployment => write_below("")?,
    }
    Ok(Status::Pass)
}
