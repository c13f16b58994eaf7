//! Puts the literal options of the modules together as a [`Node`].

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use nix_source::{Definitions, Files, Gap, Id, Merged, Merger, Modules, OtherNames, Type};
use serde_json::{Value, json};

use super::{TextNode, foreign, lasting, services};
use crate::node::Node;
use crate::platform::Platform;

/// The types of the options that are read without Nix. A new option needs no entry.
static OPTIONS: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("option-types.json")).expect("option-types.json has types")
});

/// Whether `name` occurs in the modules that declare our options.
fn may_be_declared(name: &str) -> bool {
    static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/modules/options");
    let mut texts = MODULES.files().filter_map(|file| file.contents_utf8());
    texts.any(|text| nix_source::has_token(text, name))
}

pub struct SourceNode {
    pub text: TextNode,
    /// For each list, the values of the definitions that count.
    pub lists: HashMap<Vec<String>, Vec<Id>>,
}

pub fn read(files: &Files, modules: &Modules) -> Result<SourceNode> {
    let mut config = modules.config.clone();
    let our_names = doubt_declarations(files, modules, &mut config);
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

    let mut merger = Merger::new(files);
    let mut value = |option: &str, default: Value| -> Result<Value> {
        let path: Vec<_> = option.split('.').collect();
        merger.other_names = match path[0] {
            "fediversity" => our_names,
            _ => OtherNames::Ignored,
        };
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
    let domain = value("networking.domain", Value::Null)?;
    let mut node: Node =
        serde_json::from_value(description).context("an option has a value of a wrong type")?;

    let hosts = nixos.below(files, &["networking", "hosts"])?;
    add_own_names(&mut merger, hosts, domain.as_str(), &mut node);

    node.architecture = architecture(files, config.clone())?;
    if let Some(gap) = lasting::first(files, config.clone())? {
        merger.gap(&["systemd".into(), "tmpfiles".into()], &gap);
    }
    let modular = config.clone().below(files, &["system", "services"])?;
    let targets = config.clone().below(files, &["systemd", "targets"])?;
    let units = config.below(files, &["systemd", "services"])?;
    if let Some(gap) = services::started_by_targets(files, targets)? {
        merger.gap(&["systemd".into(), "services".into()], &gap);
    }
    let mut text = TextNode {
        node,
        ..TextNode::default()
    };
    services::read_units(&mut merger, units, foreign.as_deref(), &mut text)?;
    services::read_modular(&mut merger, modular, &mut text)?;
    text.gaps = merger.gaps;
    let lists = merger.lists;
    Ok(SourceNode { text, lists })
}

/// Evaluation takes that of this machine for a node that names none. A computed one is not known,
/// and the pods then select no architecture.
fn architecture(files: &Files, config: Definitions) -> Result<Option<String>> {
    let given = config
        .below(files, &["nixpkgs", "hostPlatform"])?
        .settled(files)?;
    let system = match given.sure().next() {
        _ if given.doubt().is_some() => None,
        Some(definition) => files.string(definition.value).map(|it| it.to_string()),
        None => Some(std::env::consts::ARCH.into()),
    };
    let platform = system.and_then(|it| it.parse::<Platform>().ok());
    Ok(platform.map(|it| it.architecture.into()))
}

/// NixOS gives a loopback address to the host name and to that name in its domain. In a pod the
/// bare name is the main pod's Service, so only the longer one stays.
fn add_own_names(merger: &mut Merger, hosts: Definitions, domain: Option<&str>, node: &mut Node) {
    const ADDRESS: &str = "127.0.0.2";
    let files = merger.files;
    let unknown = ["domain", "hostName"].map(|name| merger.gaps.touching(&["networking", name]));
    let mut gap = unknown.into_iter().flatten().next().cloned();
    let mut names = node.hosts.remove(ADDRESS).unwrap_or_default();
    if let Some(domain) = domain {
        // A priority may replace the definition of NixOS, and an order may move it.
        let hosts = hosts.unwrapped(files).seen;
        let rival = hosts
            .iter()
            .find(|it| it.is_ranked() || !files.lacks(it.value, &[ADDRESS]));
        let reason = "this may replace or move the name that `networking.domain` gives the node";
        gap = gap.or(rival.map(|it| Gap::clone(&files.gap(it.key, reason.into()))));
        names.push(format!("{}.{domain}", node.name));
    }
    names.retain(|name| *name != node.name);
    node.hosts.insert(ADDRESS.into(), names);
    node.hosts.retain(|_, names| !names.is_empty());
    if let Some(gap) = gap {
        merger.gap(&["networking".into(), "hosts".into()], &gap);
    }
}

/// A module's `options` can add to the type of an option that we read, and so change all its
/// values. Returns how to treat a name under `fediversity` that the types lack.
fn doubt_declarations(files: &Files, modules: &Modules, config: &mut Definitions) -> OtherNames {
    let mut our_names = OtherNames::Checked(may_be_declared);
    for &options in &modules.declarations {
        let may_have = |path: &[&str]| !files.lacks(options, path);
        let extends_ours =
            may_have(&["fediversity", "podRoles"]) || may_have(&["fediversity", "k8s"]);
        if extends_ours {
            our_names = OtherNames::Unread;
        }
        if extends_ours
            || ["systemd", "system", "networking"]
                .iter()
                .any(|&group| may_have(&[group]))
        {
            let reason = "these `options` may extend options that the rules read".into();
            config.add_unseen(files.gap(options, reason), false);
        }
    }
    our_names
}
