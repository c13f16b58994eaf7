//! What systemd says about itself and its units.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use pod_spec::SystemdPod;
use pod_spec::names::POD_VARIABLE;

/// The properties by which a unit names the units that start it.
const WANTERS: [&str; 4] = ["WantedBy", "RequiredBy", "BoundBy", "UpheldBy"];
const PROPERTIES: [&str; 14] = [
    "Id",
    "LoadState",
    "ActiveState",
    "SubState",
    "Job",
    "Type",
    "Result",
    "NRestarts",
    "ConditionResult",
    "ConditionTimestampMonotonic",
    "InactiveExitTimestampMonotonic",
    "ActiveEnterTimestampMonotonic",
    "Triggers",
    "TriggeredBy",
];

/// One block of the output of `systemctl show`.
pub struct UnitStatus<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> UnitStatus<'a> {
    pub fn parse_all(shown: &'a str) -> Vec<Self> {
        let parse = |block: &'a str| Self(block.lines().flat_map(|l| l.split_once('=')).collect());
        shown.split("\n\n").map(parse).collect()
    }

    pub fn get(&self, property: &str) -> &'a str {
        self.0.get(property).copied().unwrap_or_default()
    }

    pub fn number(&self, property: &str) -> u64 {
        self.get(property).parse().unwrap_or_default()
    }

    /// The names in a list of units. systemctl quotes a name that has a backslash.
    pub fn names(&self, property: &str) -> impl Iterator<Item = String> + use<'a> {
        let names = self.get(property).split_whitespace();
        names.map(|name| name.trim_matches('"').replace(r"\\", r"\"))
    }

    pub fn wanters(&self) -> impl Iterator<Item = String> {
        WANTERS.iter().flat_map(|property| self.names(property))
    }
}

/// Whether systemd has come far enough to answer questions and to take signals.
pub fn has_started() -> bool {
    Path::new("/run/systemd/private").exists()
}

pub fn has_role(system: &SystemdPod, role: &str) -> Result<bool> {
    let variables = systemctl(system, ["show-environment".into()])?;
    let wanted = format!("{POD_VARIABLE}={role}");
    Ok(variables.lines().any(|line| line == wanted))
}

/// The loaded units that match one of the patterns, for [`UnitStatus::parse_all`].
pub fn show(system: &SystemdPod, patterns: impl Iterator<Item = String>) -> Result<String> {
    show_properties(
        system,
        &[&PROPERTIES[..], &WANTERS].concat().join(","),
        patterns,
    )
}

/// Like [`show`], with these properties, which commas separate.
pub fn show_properties(
    system: &SystemdPod,
    properties: &str,
    patterns: impl IntoIterator<Item = String>,
) -> Result<String> {
    let command = ["show", "--property", properties, "--"].map(String::from);
    systemctl(system, command.into_iter().chain(patterns))
}

fn systemctl(system: &SystemdPod, arguments: impl IntoIterator<Item = String>) -> Result<String> {
    let output = Command::new(&system.systemctl).args(arguments).output();
    let output = output.context("cannot run systemctl")?;
    let error = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "systemd does not answer: {}",
        error.trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
