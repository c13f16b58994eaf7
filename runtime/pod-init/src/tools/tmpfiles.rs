//! `systemd-tmpfiles`, with the rights of its caller.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use clap::{ArgGroup, Parser};
use pod_spec::NativePod;
use pod_spec::native::PathRule;
use systemd_unit::Host;
use systemd_unit::tmpfiles::{Action, Cleaning, Rule};

use crate::units::{Paths, Pod};
use crate::volumes::{self, cleaning};

/// Applies the pod's rules of tmpfiles, or those of the files that are named
#[derive(Parser)]
#[command(name = "systemd-tmpfiles", group(ArgGroup::new("task").required(true).multiple(true)))]
struct Args {
    #[command(flatten)]
    paths: Paths,
    #[arg(long, group = "task")]
    create: bool,
    #[arg(long, group = "task")]
    remove: bool,
    #[arg(long, group = "task")]
    clean: bool,
    /// Also apply the lines that have the modifier `!`
    #[arg(long)]
    boot: bool,
    #[arg(long)]
    prefix: Vec<PathBuf>,
    #[arg(long)]
    exclude_prefix: Vec<PathBuf>,
    /// Absolute paths, or `-` for the input
    files: Vec<String>,
}

impl Args {
    fn covers(&self, path: &Path) -> bool {
        let is_in = |prefixes: &[PathBuf]| prefixes.iter().any(|it| path.starts_with(it));
        (self.prefix.is_empty() || is_in(&self.prefix)) && !is_in(&self.exclude_prefix)
    }

    fn lines(&self, pod: &NativePod) -> Result<Vec<String>> {
        let read = |file: &String| match file.as_str() {
            "-" => io::read_to_string(io::stdin()).context("cannot read the input"),
            _ => fs::read_to_string(file).with_context(|| format!("cannot read {file}")),
        };
        let texts = match self.files.is_empty() {
            true => pod.tmpfiles.clone(),
            false => self.files.iter().map(read).collect::<Result<_>>()?,
        };
        Ok(texts.join("\n").lines().map(String::from).collect())
    }

    /// The part of a rule that the flags ask for.
    fn adapt(&self, rule: &PathRule) -> Option<PathRule> {
        let action = match rule.action {
            Action::Remove { .. } if !self.remove => return None,
            Action::Remove { .. } => rule.action.clone(),
            Action::Directory { empty: true } if self.remove => rule.action.clone(),
            _ if !self.create => return None,
            Action::Directory { .. } => Action::Directory { empty: false },
            _ => rule.action.clone(),
        };
        let rule = rule.clone();
        Some(PathRule { action, ..rule })
    }
}

pub fn run() -> Result<ExitCode> {
    let args = Args::parse();
    let mut pod = Pod::open(&args.paths)?.native;
    let (lines, name) = (args.lines(&pod)?, pod.host_name.clone());
    let host = Host { name: &name };
    if args.clean {
        let standard = cleaning::STANDARD
            .into_iter()
            .filter(|_| args.files.is_empty());
        let lines = lines.iter().map(String::as_str).chain(standard);
        let rules: Vec<_> = lines.filter_map(|it| Cleaning::parse(it, host)).collect();
        cleaning::clean(&rules, |path| args.covers(path));
    }
    let mut named = Vec::new();
    pod.tmpfiles.clear();
    for line in lines {
        let rule = Rule::parse(&line, host).map_err(|reason| anyhow!("`{line}`: {reason}"))?;
        if let Some(rule) =
            rule.filter(|it| args.covers(&it.path) && (args.boot || !it.is_for_boot))
        {
            named.push(rule.path);
            pod.tmpfiles.push(line);
        }
    }
    volumes::apply_again(&pod, &named, |rule| args.adapt(rule))?;
    Ok(ExitCode::SUCCESS)
}
