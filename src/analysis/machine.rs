//! Recognises units that need a machine: its devices, its kernel or its network interfaces.
//!
//! It goes by what a unit is allowed, waits for and runs, and by what else its module of NixOS sets.

use std::path::Path;

use super::programs::PROGRAMS;
use super::{Member, upkeep};
use crate::node::units::Relation;
use crate::node::units::{Name, NodeUnit};
use crate::node::{Node, System};

/// The devices that every container has, and graphics cards, without which a program is only slower.
/// Each entry stands for all names that begin with it.
const HARMLESS_DEVICES: [&str; 19] = [
    "null", "zero", "full", "random", "urandom", "std", "fd", "shm", "pts", "ptmx", "log", "tcp",
    "udp", "mqueue", "dri", "drm", "nvidia", "kfd", "dxg",
];

/// The capabilities that act on what all pods of a host share.
const CAPABILITIES: [(&str, &str); 5] = [
    ("CAP_SYS_TIME", "sets the clock"),
    ("CAP_SYS_MODULE", "loads kernel modules"),
    ("CAP_SYS_RAWIO", "sends commands to hardware"),
    ("CAP_SYS_BOOT", "restarts the machine"),
    ("CAP_BPF", "loads programs into the kernel"),
];

/// The folders of NixOS's modules that are about the machine.
const FOLDERS: [&str; 6] = [
    "hardware",
    "services/hardware",
    "services/networking/ntp",
    "system/boot",
    "tasks",
    "virtualisation",
];

/// Why `member` cannot do its work in a pod. It completes "…, because ".
pub fn machine_need(node: &Node, member: &Member) -> Option<String> {
    let unit = member.unit;
    // The family of such a unit has looked at its container.
    if member.facts.container.is_some() {
        return None;
    }
    let stated = member.facts.for_machine.clone();
    stated
        .or_else(|| declines_containers(unit))
        .or_else(|| group(member))
        .or_else(|| upkeep::of(member))
        .or_else(|| device(member))
        .or_else(|| capability(unit))
        .or_else(|| tool(member))
        .or_else(|| module(node, node.system()?, member))
}

fn declines_containers(unit: &NodeUnit) -> Option<String> {
    ["ConditionVirtualization", "AssertVirtualization"]
        .into_iter()
        .find_map(|key| {
            let mut values = unit.values(key).into_iter();
            let value = values
                .find(|value| ["!container", "no", "false", "vm"].contains(&value.as_str()))?;
            Some(format!("it has `{key}={value}`"))
        })
}

fn group(member: &Member) -> Option<String> {
    let mut groups = member.unit.list("SupplementaryGroups").into_iter();
    groups.find_map(|group| match group.as_str() {
        "systemd-journal" => Some("it reads the machine's journal".into()),
        // A web server only looks there for more sites.
        "docker" | "podman" if !member.facts.serves_web => Some(format!(
            "it controls the machine's containers, as a member of `{group}`"
        )),
        _ => None,
    })
}

fn device(member: &Member) -> Option<String> {
    let unit = member.unit;
    let awaits = [
        Relation::Requires,
        Relation::BindsTo,
        Relation::Wants,
        Relation::After,
    ];
    if let Some(device) = unit
        .related(&awaits)
        .find(|name| Name::new(name).kind == "device")
    {
        return Some(format!("it waits for `{device}`"));
    }
    let allowed = unit.list("DeviceAllow");
    let mut devices = member.footprint.devices.iter().chain(&allowed);
    let device = devices.find(|device| {
        let prefixes = ["/dev/", "char-", "block-"];
        let name = prefixes
            .iter()
            .find_map(|prefix| device.strip_prefix(prefix));
        name.is_some_and(|name| {
            !["", "tty", "console", "fb", "accel"].contains(&name)
                && !HARMLESS_DEVICES.iter().any(|it| name.starts_with(it))
        })
    })?;
    Some(format!("it uses the device {device}"))
}

fn capability(unit: &NodeUnit) -> Option<String> {
    let lines = [
        unit.values("AmbientCapabilities"),
        unit.values("CapabilityBoundingSet"),
    ]
    .concat();
    // One `~` turns a whole line into a list of what the unit must not have.
    if lines.iter().any(|line| line.starts_with('~')) {
        return None;
    }
    let mut granted = lines.iter().flat_map(|line| line.split_whitespace());
    let (name, effect) = granted.find_map(|name| CAPABILITIES.iter().find(|it| it.0 == name))?;
    Some(format!("it has {name}, with which a program {effect}"))
}

fn tool(member: &Member) -> Option<String> {
    let commands = &member.footprint.commands;
    let run = commands
        .iter()
        .filter_map(|command| package_of(command.first()?));
    // A daemon has tools on its path for features that may be off. A script has them to run them.
    let is_script = member.unit.is_oneshot() && !member.unit.scripts.is_empty();
    let on_path = member.unit.packages_on_path.iter().filter(|_| is_script);
    run.chain(on_path.map(String::as_str)).find_map(|package| {
        let (part, _) = PROGRAMS
            .machine_tools
            .iter()
            .find(|(_, tools)| tools.contains(&package))?;
        Some(format!(
            "it runs {package}, which works on the machine's {part}"
        ))
    })
}

/// `nvme-cli` for `/nix/store/…-nvme-cli-2.8/bin/nvme`.
fn package_of(program: &str) -> Option<&str> {
    let directory = program.strip_prefix("/nix/store/")?.split('/').next()?;
    let (_, name) = directory.split_once('-')?;
    let mut dashes = name.match_indices('-').map(|(at, _)| at);
    let version = dashes.find(|at| name[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    Some(&name[..version.unwrap_or(name.len())])
}

fn module(node: &Node, system: &System, member: &Member) -> Option<String> {
    // Other modules only add to a unit, so all that define it must be about the machine.
    let files = &node.systemd_services.get(member.name)?.files;
    let mut modules = files
        .iter()
        .filter(|file| file.starts_with(&system.nixos_modules));
    let reason = |file: &Path| {
        let relative = file.strip_prefix(&system.nixos_modules).ok()?;
        let setting = system.machine_settings.iter().find(|it| it.file == file);
        let folder = FOLDERS.iter().find(|folder| relative.starts_with(folder));
        match (setting, folder) {
            (Some(setting), _) => Some(format!("its module also sets `{}`", setting.option)),
            (None, Some(folder)) => Some(format!("its module is one of NixOS's `{folder}`")),
            (None, None) => None,
        }
    };
    let first = reason(modules.next()?)?;
    modules.all(|file| reason(file).is_some()).then_some(first)
}
