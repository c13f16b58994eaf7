//! `pod-roles generate`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::input::{NodeArgs, Reading};
use super::{Status, diff, print, print_to_stderr};
use crate::analysis::pods::Pod;
use crate::diff::{Danger, DangerKind, Diff, Snapshot};
use crate::finding::{Finding, Severity};
use crate::generate::{self, NodeSource, Output};
use crate::plan::Plan;
use crate::read::eval::Target;

/// The tag of an image whose derivation nobody has evaluated.
const UNKNOWN_TAG: &str = "unbuilt";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// The directory for plan.json, images.nix and manifests/
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The tag of every image, in place of the hash of what it holds
    #[arg(long, value_parser = tag)]
    tag: Option<String>,
    /// Fail on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Go on despite a danger of this kind, against the output that DIR holds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    accept: Vec<DangerKind>,
}

pub(super) fn tag(text: &str) -> Result<String, &'static str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_tag = text.len() <= 128
        && text.starts_with(is_word)
        && text.chars().all(|c| is_word(c) || ".-".contains(c));
    let rule = "a tag has 1 to 128 letters, digits, `_`, `.` and `-`, and does not start with the last two";
    is_tag.then(|| text.to_owned()).ok_or(rule)
}

/// The node with all that a plan needs. The error is the status of a node that fails its check.
pub(super) fn planned(
    node: &NodeArgs,
    has_tag: bool,
    deny_warnings: bool,
) -> Result<Result<Reading, Status>> {
    let mut reading = node.read_with_images()?;
    let is_harmless = |it: &Finding| matches!(it.severity, Severity::Warning | Severity::Note);
    if reading.findings.iter().all(is_harmless) {
        reading
            .findings
            .extend(reading.text.iter().flat_map(|it| it.unplanned()));
    }
    if has_tag {
        reading.node.tags.clear();
    }
    Ok(match reading.check(deny_warnings) {
        Status::Pass => Ok(reading),
        status => Err(status),
    })
}

pub fn run(args: Args) -> Result<Status> {
    let reading = match planned(&args.node, args.tag.is_some(), args.deny_warnings)? {
        Ok(reading) => reading,
        Err(status) => return Ok(status),
    };
    let node = reading.node;
    if args.tag.is_none() && node.tags.is_empty() {
        print_to_stderr(&format!(
            "note: only Nix can tell the images' tags, so the manifests say `{UNKNOWN_TAG}`; `--tag` sets another\n"
        ));
    }
    let plan = Plan::new(&node, args.tag.as_deref().unwrap_or(UNKNOWN_TAG));

    let source = match reading.target {
        Target::File(module) => NodeSource::File(module),
        Target::Flake { flake, name } => {
            let url = args.node.nix().flake(&flake)?.url();
            NodeSource::Flake { url, name }
        }
    };
    let output = Output::open(&args.output)?;
    let files = generate::files(&plan, &node.tags, &source, output.path())?;
    if refuse(&dangers(output.path(), &files)?, &args.accept) {
        return Ok(Status::Errors);
    }
    output.replace(&files)?;

    let directory = args.output.display();
    print(&format!(
        "{}\nwrote plan.json, images.nix and manifests/ to {directory}\n",
        pods(&plan)
    ))?;
    Ok(Status::Pass)
}

/// Reports the dangers that are not accepted, and returns whether there are any.
pub(super) fn refuse(dangers: &[Danger], accepted: &[DangerKind]) -> bool {
    let open: Vec<_> = dangers
        .iter()
        .filter(|it| !accepted.contains(&it.kind))
        .collect();
    for Danger { kind, message } in &open {
        print_to_stderr(&format!(
            "error[{kind}]: {message}\n  = help: if that is what you want, run again with `--accept {kind}`\n"
        ));
    }
    !open.is_empty()
}

/// The dangers of applying these files over the output that the directory holds.
fn dangers(directory: &Path, files: &generate::Files) -> Result<Vec<Danger>> {
    let read = |name: &str| diff::read(&directory.join(name));
    // A run that was killed can leave manifests that do not fit together.
    let plan_alone = || Snapshot::of_plan(&read("plan.json").ok()??);
    let Some(old) = Snapshot::read(read).ok().or_else(plan_alone) else {
        return Ok(Vec::new());
    };
    let text = |it: &Vec<u8>| String::from_utf8_lossy(it).into_owned();
    let new = Snapshot::read(|name| Ok(files.get(name).map(text)))?;
    Ok(Diff::between(&old, &new).dangers)
}

/// What runs in which pod, a line for each Deployment.
fn pods(plan: &Plan) -> String {
    let names = |units: BTreeSet<&str>| units.into_iter().collect::<Vec<_>>().join(", ");
    let is_split = plan.node.is_split();
    let runs = |pod: &Pod| match &pod.request.service {
        Some(service) => format!("the service {service}"),
        _ if !is_split => "every unit that no role runs".into(),
        _ if pod.listed_units().is_empty() => "no units of its own".into(),
        _ => names(pod.listed_units()),
    };
    let row = |pod: &Pod| (pod.object_name(), pod.request.replicas, runs(pod));
    let rows: Vec<_> = plan.pods.iter().map(row).collect();

    let width = rows
        .iter()
        .map(|(name, ..)| name.len())
        .fold("DEPLOYMENT".len(), usize::max);
    let mut table = format!("{:width$}  PODS  RUNS\n", "DEPLOYMENT");
    for (name, replicas, runs) in rows {
        writeln!(table, "{name:width$}  {replicas:<4}  {runs}").expect("a string grows");
    }
    if is_split && !plan.node.shared_units.is_empty() {
        table += &format!(
            "Every pod of the node's image also runs {}.\n",
            names(plan.node.shared_units.iter().map(String::as_str).collect())
        );
    }
    table
}
