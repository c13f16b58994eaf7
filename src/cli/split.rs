//! `pod-roles split`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use super::input::{NodeArgs, Reading};
use super::{Status, print, print_to_stderr};
use crate::advice::classify;
use crate::advice::split::{self, Draft, Wishes};
use crate::analysis::{Copies, Split};
use crate::finding::{Finding, Severity, Site};
use crate::node::{Node, pod_roles};
use crate::read::eval::Target;
use crate::read::source::{Rewrite, shown};
use crate::rules::definitions::paste;

/// Each round mends all that it finds, and few remedies bring new findings with them.
const ROUNDS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    wishes: Wishes,
    /// Write the module to this file, and not to standard output
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Also add the import of FILE to the node
    #[arg(long, requires = "output")]
    write: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let output = args.output.as_deref().map(Output::open).transpose()?;
    let mut reading = args.node.read_with(split::KEY, split::FIRST_TRIAL)?;
    if reading.node.evaluation.is_none() {
        return Ok(reading.check(false));
    }
    let wishes = &args.wishes;
    let has_wish = !wishes.scale.is_empty() || wishes.ingress.is_some() || wishes.apart;
    let table = if has_wish {
        String::new()
    } else {
        proposals(&reading.node)
    };
    if !has_wish && output.is_none() {
        print(&table)?;
        return Ok(Status::Pass);
    }
    // A new file replaces no earlier module. One that no longer evaluates tells of no claims.
    let may_replace = output.as_ref().is_none_or(|it| it.old.is_some());
    let earlier = may_replace.then(|| args.node.read().ok()).flatten();
    let earlier = earlier.as_ref().map(|it| &it.node);
    if let Some(trial) = Draft::trial_of_routes(&reading.node, wishes) {
        let own = reading.node.k8s.ingress.clone();
        reading = args.node.read_with(split::KEY, &trial)?;
        reading.node.k8s.ingress = own;
    }
    let mut draft = match Draft::new(&reading.node, wishes, earlier) {
        Ok(draft) => draft,
        Err(refusals) => {
            refusals
                .iter()
                .for_each(|it| print_to_stderr(&format!("error: {it}\n")));
            return Ok(Status::Errors);
        }
    };
    for round in 1..=ROUNDS {
        reading = args.node.read_with(split::KEY, &draft.trial())?;
        if round == ROUNDS || !draft.mend(&reading.node, &reading.findings, earlier) {
            break;
        }
    }
    print_to_stderr(&draft.left_out(&reading.node));
    reading.findings.retain(|it| it.severity != Severity::Note);
    if !reading.findings.is_empty() {
        print_to_stderr("With this split, `check` still finds:\n\n");
    }
    let status = reading.check(false);
    if status != Status::Pass {
        print_to_stderr("No module was written.\n");
        let may_boot = |it: &Finding| it.help.contains("runtime = \"systemd\"");
        if !wishes.allow_privileged && reading.findings.iter().any(may_boot) {
            print_to_stderr(
                "As a last resort, `--allow-privileged` lets such a pod boot systemd. It is then root on its host.\n",
            );
        }
        return Ok(status);
    }

    for unit in &draft.doubted {
        let fact = paste::definition(&pod_roles(&["facts", unit, "runsOnce"]), "false");
        print_to_stderr(&format!(
            "note: it is not known whether several copies of `{unit}` can run; if its manual says so, set `{fact}`\n"
        ));
    }
    print(&table)?;
    let mut text = String::new();
    for supply in split::supplies(&reading.node, &draft) {
        let title = if text.is_empty() {
            "\nLeft for you to supply:\n"
        } else {
            ""
        };
        writeln!(text, "{title}- {supply}")?;
    }
    match output {
        Some(output) => print(&(output.save(&args, &mut reading, &draft.module())? + &text))?,
        None => {
            print(&draft.module())?;
            print_to_stderr(&text);
        }
    }
    Ok(Status::Pass)
}

fn proposals(node: &Node) -> String {
    let units = node.unit_files().unwrap_or_default();
    let rows = split::proposals(&Split::new(node, &units));
    let width = rows
        .iter()
        .map(|(unit, _)| unit.chars().count())
        .max()
        .unwrap_or(0)
        .max(4);
    let mut text = format!("{:width$}  CAN IT SCALE?\n", "UNIT");
    for (unit, copies) in &rows {
        let answer = match copies {
            Copies::Several => "yes".into(),
            Copies::NotKnown => "not known".into(),
            Copies::One(reason) => format!("no: {reason}"),
        };
        text += &format!("{unit:width$}  {answer}\n");
    }
    text + &match rows.first() {
        Some((unit, Copies::Several)) => {
            format!("\nTo give a unit two pods, add `--scale {unit}=2`.\n")
        }
        Some((unit, Copies::NotKnown)) => format!(
            "\nIf the manual of a unit allows several copies, give it two pods as in `--scale {unit}=2`.\n"
        ),
        _ => "\nNo unit can scale. The node can still run as one pod.\n".into(),
    }
}

/// The file for the module.
struct Output {
    path: PathBuf,
    old: Option<String>,
}

impl Output {
    fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let old = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("cannot read {name}"))?),
        };
        ensure!(
            old.as_deref().is_none_or(split::is_unchanged),
            "{name} was edited, or `split` did not write it, so it stays as it is; move it away, or give another `--output`"
        );
        let path = nix_source::resolve(&std::path::absolute(path)?);
        ensure!(
            path.parent().is_some_and(Path::is_dir),
            "the directory of {name} does not exist"
        );
        Ok(Self { path, old })
    }

    /// Returns what it has done.
    fn save(self, args: &Args, reading: &mut Reading, module: &str) -> Result<String> {
        let import = match args.write {
            true => self.import(&args.node, reading)?,
            false => None,
        };
        let (name, new) = (shown(&self.path), module.to_owned());
        match self.old {
            Some(old) if old == new => {}
            Some(old) => classify::save(&[Rewrite {
                path: self.path,
                old,
                new,
            }])?,
            None => classify::create(&self.path, &new)
                .with_context(|| format!("cannot write {name}"))?,
        }
        classify::save(import.as_slice())?;
        let mut text = format!("Wrote {name}.\n");
        match import {
            Some(rewrite) => text += &classify::diff(&rewrite),
            None if args.write => {}
            None => {
                text += "Add it to the node's `imports`, or run the command again with `--write`.\n"
            }
        }
        if let Target::Flake { .. } = reading.target {
            text += "A flake in git sees the file only after `git add`.\n";
        }
        Ok(text)
    }

    /// The node's module with the import added, unless the node has that already.
    fn import(&self, node: &NodeArgs, reading: &mut Reading) -> Result<Option<Rewrite>> {
        let path = match &reading.target {
            Target::File(entry) => entry.clone(),
            Target::Flake { .. } => {
                let site = Site::item(&["networking", "hostName"], &reading.node.name);
                let file = reading
                    .sources
                    .locate(&reading.node, &site)
                    .map(|span| span.file);
                let may_edit = super::classify::own_files(node, reading)?;
                match file.filter(|it| may_edit(it) && !it.ends_with("flake.nix")) {
                    Some(file) => file,
                    None => bail!(
                        "no file of this host alone sets its host name, so it is not clear where the import belongs; leave `--write` out, and add it yourself"
                    ),
                }
            }
        };
        let old = fs::read_to_string(&path)?;
        let is_imported = reading.sources.paths().contains(&self.path)
            || nix_source::imports(&path, &old, &self.path);
        let new = nix_source::with_import(&path, &old, &self.path);
        let new = new.with_context(|| format!("cannot add an import to {}", shown(&path)))?;
        Ok((!is_imported).then_some(Rewrite { path, old, new }))
    }
}
