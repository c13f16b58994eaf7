//! Puts the literal options of the modules together as a [`Node`].

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::expr::Id;
use super::files::Files;
use super::merge::{Merged, Merger};
use super::modules::Modules;
use super::types::OPTIONS;
use super::{foreign, services};
use crate::node::Node;

pub struct Reading {
    pub node: Node,
    /// For each list, the values of the definitions that count.
    pub lists: HashMap<Vec<String>, Vec<Id>>,
}

pub fn read(files: &Files, modules: &Modules) -> Result<Reading> {
    let mut config = modules.config.clone();
    let fediversity = config.clone().below(files, &["fediversity"])?;
    let mut ours = fediversity.clone();
    ours.unseen = None;
    if let Some(gap) = foreign::first(files, "fediversity", ours)? {
        config.add_unseen(gap, false);
    }
    // Other modules of NixOS define units and ports, but nothing of this project.
    let mut nixos = config.clone();
    let foreign = foreign::first(files, "", config.clone())?;
    if let Some(gap) = &foreign {
        nixos.add_unseen(gap.clone(), false);
    }

    let mut merger = Merger::new(files, !modules.extends_options);
    let mut value = |option: &str, default: Value| -> Result<Value> {
        let path: Vec<_> = option.split('.').collect();
        let source = match option {
            "networking.firewall" | "networking.hosts" => &nixos,
            _ => &config,
        };
        let given = source.clone().below(files, &path)?;
        let path: Vec<_> = path.into_iter().map(String::from).collect();
        Ok(match merger.option(&path, &OPTIONS[option], given)? {
            Merged::Known(value) => value,
            _ => default,
        })
    };
    let mut description = value("fediversity.podRoles", json!({}))?;
    description["k8s"] = value("fediversity.k8s", json!({}))?;
    description["name"] = value("networking.hostName", json!("nixos"))?;
    description["hosts"] = value("networking.hosts", json!({}))?;
    description["firewall"] = value("networking.firewall", json!({}))?;
    let mut node: Node =
        serde_json::from_value(description).context("an option has a value of a wrong type")?;

    let modular = config.clone().below(files, &["system", "services"])?;
    let units = config.below(files, &["systemd", "services"])?;
    services::read_units(&mut merger, units, foreign.as_deref(), &mut node)?;
    services::read_modular(&mut merger, modular, &mut node)?;
    node.gaps = merger.gaps;
    let lists = merger.lists;
    Ok(Reading { node, lists })
}
