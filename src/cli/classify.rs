//! `pod-roles classify`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::input::{NodeArgs, Reading};
use super::{Status, print, print_to_stderr};
use crate::advice::classify::{self, Proposals};
use crate::finding::{Code, Site};
use crate::node::{List, Node};
use crate::read::eval::Target;
use crate::read::source::{Addition, SharedFiles, definition};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// Add the names to the lists in the source
    #[arg(long)]
    write: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let mut reading = args.node.read()?;
    let reads_units = reading
        .findings
        .iter()
        .any(|it| it.code == Code::ListReadsUnits);
    if reads_units || reading.text.as_ref().is_some_and(|it| !it.knows_lists()) {
        print("Nothing can be proposed until the roles and the lists can be read.\n")?;
        return Ok(reading.check(false));
    }
    let node = reading.node.clone();
    let units = node.unit_files().unwrap_or_default();
    let proposals = classify::propose(&node, &units);
    if proposals.is_empty() {
        print("No unit was found that lacks a list.\n")?;
        return Ok(reading.check(false));
    }
    let additions = additions(&node, &proposals);
    let may_edit = own_files(&args.node, &mut reading)?;
    let edits = reading.sources.edit(&additions, &may_edit)?;

    // What `check` will find when the names are in their lists.
    classify::apply(&mut reading.node, &proposals);
    reading.check_again();

    let mut text = table(&proposals);
    if args.write {
        classify::save(&edits.rewrites)?;
        for rewrite in &edits.rewrites {
            write!(text, "\n{}", classify::diff(rewrite))?;
        }
    } else if !edits.rewrites.is_empty() {
        text += "\nRun the command again with `--write` to add them to the source.\n";
    }
    for addition in &edits.left {
        let option = addition.option.join(".");
        writeln!(
            text,
            "\n`{option}` is computed, or stands in no file that can be edited and is this host's alone. Add these lines to a module, or the names to that list:\n"
        )?;
        for line in definition(&addition.option, &addition.names, "  ") {
            writeln!(text, "  {line}")?;
        }
    }
    print(&text)?;
    let is_unfinished = args.write && !edits.left.is_empty();
    if args.write {
        reading.sources = reading.sources.reloaded()?;
    }
    if !args.write || is_unfinished {
        // A name that is in no list yet can only be shown where its unit is defined.
        for label in reading.findings.iter_mut().flat_map(|it| &mut it.labels) {
            if let Site::Item(_, unit) = &label.site
                && proposals.contains_key(unit.as_str())
            {
                label.site = Site::Unit(unit.clone());
            }
        }
    }
    if !reading.findings.is_empty() {
        print_to_stderr("\nWith these lists, `check` finds:\n\n");
    }
    let status = reading.check(false);
    Ok(if is_unfinished {
        Status::Errors
    } else {
        status
    })
}

fn additions<'a>(node: &'a Node, proposals: &Proposals<'a>) -> Vec<Addition<'a>> {
    let mut by_list = BTreeMap::<_, Vec<_>>::new();
    for (&unit, proposal) in proposals {
        by_list.entry(proposal.list).or_default().push(unit);
    }
    let merges = |list: List| {
        let ranked = &node.evaluation.as_ref()?.ranked_lists;
        let is_ranked = |name: &String| *name == list.to_string() || name == list.option()[2];
        Some(!ranked.iter().any(is_ranked))
    };
    let additions = by_list.into_iter().map(|(list, names)| Addition {
        option: list.option(),
        names,
        merges: merges(list),
    });
    additions.collect()
}

type FileFilter = Box<dyn Fn(&Path) -> bool>;

/// Tells which files belong to this host alone. A name in a module that another host imports too
/// would be an unknown unit there.
pub(super) fn own_files(args: &NodeArgs, reading: &mut Reading) -> Result<FileFilter> {
    let (flake, name) = match &reading.target {
        Target::File(entry) => {
            let shared = SharedFiles::new(entry, reading.sources.paths());
            return Ok(Box::new(move |file| !shared.contains(file)));
        }
        Target::Flake { flake, name } => (flake, name),
    };
    let Some(checkout) = args.nix().flake(flake)?.checkout() else {
        return Ok(Box::new(|_| false));
    };
    let own = match args.nix().own_modules(flake, name, &checkout) {
        Ok(own) => own,
        Err(error) => {
            print_to_stderr(&format!(
                "note: only the module with the host name is edited, since the flake's other hosts cannot be read: {error:#}\n"
            ));
            let site = Site::item(&["networking", "hostName"], &reading.node.name);
            let span = reading.sources.locate(&reading.node, &site);
            span.into_iter().map(|span| span.file).collect()
        }
    };
    Ok(Box::new(move |file| {
        file.starts_with(&checkout.tree) && own.contains(file)
    }))
}

fn table(proposals: &Proposals) -> String {
    let mut rows: Vec<_> = proposals.iter().collect();
    rows.sort_by_key(|(_, proposal)| proposal.list);
    let rows = rows
        .into_iter()
        .map(|(&unit, it)| (unit, it.list.to_string(), it.reason.as_str()));
    let rows: Vec<_> = [("UNIT", "LIST".into(), "REASON")]
        .into_iter()
        .chain(rows)
        .collect();
    let units = rows
        .iter()
        .map(|row| row.0.chars().count())
        .max()
        .unwrap_or(0);
    let lists = rows
        .iter()
        .map(|row| row.1.chars().count())
        .max()
        .unwrap_or(0);
    let line = |(unit, list, reason)| format!("{unit:units$}  {list:lists$}  {reason}\n");
    rows.into_iter().map(line).collect()
}
