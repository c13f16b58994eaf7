//! The names of `systemd.services` and `system.services`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use nix_source::{Children, Definitions, Files, Merged, Merger, Type, below};

use crate::node::{Gap, Node, SystemdService, is_platform_unit, template_of};

/// The options of a unit that give it a command, or say that a package does.
const COMMANDS: [&str; 7] = [
    "overrideStrategy",
    "postStart",
    "postStop",
    "preStart",
    "preStop",
    "reload",
    "script",
];

/// The entries of a set of submodules that certainly exist. The others leave a gap.
fn sure_entries(
    merger: &mut Merger,
    path: &[String],
    given: Definitions,
) -> Result<Vec<(String, Definitions)>> {
    let entries = merger.entries(path, given.settled(merger.files)?)?;
    let mut sure = Vec::new();
    for name in entries.named.keys() {
        let entry = entries.get(name).settled(merger.files)?;
        merger.refuse_non_modules(&below(path, name), &entry)?;
        if entry.sure().next().is_some() {
            sure.push((name.clone(), entry));
        } else if let Some(gap) = entry.doubt() {
            merger.gap(path, &gap);
        }
    }
    Ok(sure)
}

fn defining_files(files: &Files, entry: &Definitions) -> Vec<PathBuf> {
    let paths = entry.sure().map(|d| files.file(d.key).path.clone());
    paths.collect::<BTreeSet<_>>().into_iter().collect()
}

fn systemd_services() -> Vec<String> {
    vec!["systemd".into(), "services".into()]
}

/// `foreign` is an option that may define more units, and give these their commands.
pub fn read_units(
    merger: &mut Merger,
    given: Definitions,
    foreign: Option<&Gap>,
    node: &mut Node,
) -> Result<()> {
    let path = systemd_services();
    if let Some(gap) = foreign {
        merger.gap(&path, gap);
    }
    for (name, entry) in sure_entries(merger, &path, given.without_weak(merger.files))? {
        let files = defining_files(merger.files, &entry);
        let options = entry.children(merger.files)?;
        let enable = below(&below(&path, &name), "enable");
        let enable = merger.option(&enable, &Type::Bool, options.get("enable"))?;
        // These take their commands from a template, or from a file that systemd ships.
        let provided =
            template_of(&name).is_some() || is_platform_unit(&name) || name.starts_with("systemd-");
        let service = SystemdService {
            // A unit that may be disabled must not count as one that lacks a list.
            enable: matches!(
                enable,
                Merged::Absent | Merged::Known(serde_json::Value::Bool(true))
            ),
            files,
            commandless: !provided && foreign.is_none() && is_commandless(merger.files, &options)?,
        };
        node.systemd_services.insert(name, service);
    }
    Ok(())
}

fn is_commandless(files: &Files, options: &Children) -> Result<bool> {
    if COMMANDS
        .iter()
        .any(|&name| options.named.contains_key(name))
    {
        return Ok(false);
    }
    let settings = options
        .get("serviceConfig")
        .settled(files)?
        .children(files)?;
    Ok(settings.unseen.is_none() && !settings.named.keys().any(|key| key.starts_with("Exec")))
}

pub fn read_modular(merger: &mut Merger, given: Definitions, node: &mut Node) -> Result<()> {
    let path = ["system".to_owned(), "services".to_owned()];
    for (name, entry) in sure_entries(merger, &path, given)? {
        let files = defining_files(merger.files, &entry);
        if let Some(gap) = more_units(merger.files, &name, entry)? {
            merger.gap(&below(&path, &name), &gap);
            merger.gap(&systemd_services(), &gap);
        }
        let unit = node
            .systemd_services
            .entry(name.clone())
            .or_insert(SystemdService {
                enable: true,
                ..SystemdService::default()
            });
        unit.files.extend(files);
        unit.commandless = false;
        node.modular_services.insert(name.clone(), vec![name]);
    }
    if let Some(gap) = merger.gaps.covering(&["system", "services"]).cloned() {
        merger.gap(&systemd_services(), &gap);
    }
    Ok(())
}

/// Why a modular service may make other units than the one of its name.
fn more_units(files: &Files, name: &str, entry: Definitions) -> Result<Option<Rc<Gap>>> {
    let options = entry.children(files)?;
    let systemd = options.get("systemd").children(files)?;
    let unit = systemd.get("service").settled(files)?.children(files)?;
    let other = |children: &Children, plain: &[&str]| {
        let mut named = children.named.iter();
        let (_, given) = named.find(|(name, _)| !plain.contains(&name.as_str()))?;
        Some(given[0].key)
    };
    let key = other(&options, &["configData", "meta", "process", "systemd"])
        .or(other(&systemd, &["mainExecStart", "service", "socket"]))
        .or(unit.named.get("enable").map(|given| given[0].key));
    let reason = format!("only Nix can tell the units of `system.services.{name}`");
    let gap = key.map(|key| files.gap(key, reason));
    Ok(gap.or(unit.unseen.map(|unseen| unseen.gap)))
}
