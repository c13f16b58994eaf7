//! The names of `systemd.services` and `system.services`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use nix_source::{Children, Definitions, Files, Gap, Merged, Merger, Type, below};

use super::unit::{Command, UnitText};
use super::{TextNode, UnitDoubts};
use crate::node::{SystemdService, is_platform_unit, template_of};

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
    TextNode { node, units, .. }: &mut TextNode,
) -> Result<()> {
    let path = systemd_services();
    if let Some(gap) = foreign {
        merger.gap(&path, gap);
    }
    let files = merger.files;
    let mut commands = BTreeMap::new();
    // A template comes before its instances, whose names extend its own.
    for (name, entry) in sure_entries(merger, &path, given.without_weak(files))? {
        let defining = defining_files(files, &entry);
        let text = UnitText::new(files, entry)?;
        let enable = below(&below(&path, &name), "enable");
        let enable = merger.option(&enable, &Type::Bool, text.option("enable"))?;
        if let Some(gap) = text.other_name(&name) {
            merger.gap(&path, &gap);
        }

        let inherited = template_of(&name).and_then(|template| commands.get(template));
        let command = text
            .command()?
            .or(inherited.cloned().unwrap_or(Command::Absent));
        let is_shipped = is_platform_unit(&name) || name.starts_with("systemd-");
        let (platform, platform_doubt) = text.is_platform(&name)?;
        let service = SystemdService {
            // A unit that may be disabled must not count as one that lacks a list.
            enable: matches!(
                enable,
                Merged::Absent | Merged::Known(serde_json::Value::Bool(true))
            ),
            platform: Some(platform),
            files: defining,
        };
        let doubts = UnitDoubts {
            is_commandless: !is_shipped && foreign.is_none() && matches!(command, Command::Absent),
            command: match &command {
                Command::Unknown(gap) if !is_shipped => Some(gap.clone()),
                Command::Absent if !is_shipped => foreign.cloned(),
                _ => None,
            },
            platform: platform_doubt,
            bonds: text.bonds()?,
            image: Some(text.gap(format!("`systemd.services.{name}` changes its unit"))),
        };
        units.insert(name.clone(), doubts);
        commands.insert(name.clone(), command);
        node.systemd_services.insert(name, service);
    }
    Ok(())
}

/// Why a target may start a service that no module defines.
pub fn started_by_targets(files: &Files, targets: Definitions) -> Result<Option<Gap>> {
    let targets = targets.children(files)?;
    for name in targets.named.keys() {
        let target = targets.get(name).settled(files)?;
        if target.seen.is_empty() {
            continue;
        }
        if let Some(gap) = UnitText::new(files, target)?.starts_instance()? {
            return Ok(Some(gap));
        }
    }
    Ok(None)
}

pub fn read_modular(
    merger: &mut Merger,
    given: Definitions,
    TextNode { node, units, .. }: &mut TextNode,
) -> Result<()> {
    let path = ["system".to_owned(), "services".to_owned()];
    for (name, entry) in sure_entries(merger, &path, given)? {
        let files = defining_files(merger.files, &entry);
        let settings = entry.clone().children(merger.files)?.get("systemd").seen;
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
        unit.platform = Some(false);
        let doubts = units.entry(name.clone()).or_default();
        doubts.is_commandless = false;
        doubts.command = None;
        doubts.platform = None;
        if let Some(setting) = settings.first() {
            let reason = format!("`system.services.{name}` has settings for systemd");
            let gap = Gap::clone(&merger.files.gap(setting.key, reason));
            let reason = format!("`system.services.{name}.systemd` may bind it to another unit");
            let bond = Gap {
                reason,
                ..gap.clone()
            };
            doubts.bonds.push((None, bond));
            doubts.image = Some(gap);
        }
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
