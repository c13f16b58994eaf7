//! Finds the options that only their own modules can tell the effect of.

use std::rc::Rc;

use anyhow::Result;
use nix_source::{Definition, Definitions, Files, Gap, Id, MODULE_KEYS};

/// The options that the reader merges itself.
const READ: [&str; 14] = [
    "fediversity.k8s",
    "fediversity.podRoles",
    "networking.domain",
    "networking.firewall.allowedTCPPortRanges",
    "networking.firewall.allowedTCPPorts",
    "networking.firewall.allowedUDPPortRanges",
    "networking.firewall.allowedUDPPorts",
    "networking.firewall.enable",
    "networking.firewall.interfaces",
    "networking.firewall.trustedInterfaces",
    "networking.hostName",
    "networking.hosts",
    "system.services",
    "systemd.services",
];

/// The options that open no port and make no unit but those of the platform, one a line.
const HARMLESS: &str = include_str!("harmless-options.txt");

const LOCAL_FILE_SYSTEMS: [&str; 4] = ["btrfs", "ext4", "tmpfs", "vfat"];

/// The first definition below `group` of an option that is neither read nor harmless.
pub fn first(files: &Files, group: &str, given: Definitions) -> Result<Option<Rc<Gap>>> {
    let children = given.children(files)?;
    for (name, definitions) in &children.named {
        let option = match group {
            "" if MODULE_KEYS.contains(&name.as_str()) => continue,
            "" => name.clone(),
            _ => format!("{group}.{name}"),
        };
        let rests = || {
            READ.into_iter()
                .chain(HARMLESS.lines())
                .filter_map(|known| known.strip_prefix(&option))
        };
        let found = if rests().any(str::is_empty) && !name.contains('.') {
            None
        } else if option == "fileSystems" {
            unusual_mount(files, children.get(name))?
        } else if rests().any(|rest| rest.starts_with('.')) && !name.contains('.') {
            first(files, &option, children.get(name))?
        } else {
            let given = Definitions {
                seen: definitions.clone(),
                unseen: None,
            };
            let live = given
                .unwrapped(files)
                .seen
                .into_iter()
                .find(Definition::may_count);
            live.map(|definition| {
                let option = full_name(files, option, definition.value);
                let effect = match group {
                    "fediversity" => "may define roles, lists and units",
                    _ => "may define units and open ports",
                };
                files.gap(definition.key, format!("`{option}` {effect}"))
            })
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(children.unseen.map(|unseen| unseen.gap))
}

/// The first file system that is not plainly local. NFS and ZFS bring units, and a bind mount may
/// take state off the pod's volume.
fn unusual_mount(files: &Files, given: Definitions) -> Result<Option<Rc<Gap>>> {
    let mounts = given.children(files)?;
    for (name, definitions) in &mounts.named {
        let options = mounts.get(name).children(files)?;
        let plain = |(option, given): (&String, &Vec<Definition>)| match option.as_str() {
            "fsType" => given
                .iter()
                .map(|definition| files.string(definition.value))
                .all(|kind| kind.is_some_and(|kind| LOCAL_FILE_SYSTEMS.contains(&kind.as_str()))),
            "options" => given.iter().all(|definition| {
                let (items, unknown) = files.items(definition.value);
                let is_plain = |&item| files.string(item).is_some_and(|it| !it.ends_with("bind"));
                unknown.is_none() && items.iter().all(is_plain)
            }),
            other => ["device", "label", "neededForBoot"].contains(&other),
        };
        if options.unseen.is_some() || !options.named.iter().all(plain) {
            let reason = format!("the file system `{name}` is not a plain local one");
            return Ok(Some(files.gap(definitions[0].key, reason)));
        }
    }
    Ok(mounts.unseen.map(|unseen| unseen.gap))
}

/// Extends `services` to `services.mastodon.enable`.
fn full_name(files: &Files, mut option: String, mut value: Id) -> String {
    while let Some(set) = files.members(value)
        && let Some((name, member)) = set
            .named
            .get_key_value("enable")
            .or(set.named.first_key_value())
        && option.matches('.').count() < 2
    {
        (option, value) = (format!("{option}.{name}"), member.value);
    }
    option
}
