//! What a node has besides its units, as `nix/describe/system.nix` gives it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Port, Protocol};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct System {
    /// The paths that `environment.etc` makes.
    pub etc: Vec<String>,
    /// Lines of `tmpfiles.d`.
    pub tmpfiles: Vec<String>,
    /// The home directories that NixOS creates, by user.
    pub homes: BTreeMap<String, String>,
    /// The directories outside `/var/lib` that each unit is declared to write.
    pub written: BTreeMap<String, Vec<String>>,
    /// The links and bind mounts outside `/var/lib`, each with its target.
    pub links: BTreeMap<String, String>,
    pub mounts: Vec<MachineMount>,
    /// The machine's own addresses.
    pub addresses: Vec<String>,
    /// The ranges of addresses, and the endings of names, that only the machine reaches.
    pub networks: Vec<String>,
    pub decryptions: Vec<Decryption>,
    pub ungated: Vec<Ungated>,

    /// The directory of NixOS's own modules.
    pub nixos_modules: PathBuf,
    /// What those modules set that only has an effect on a machine, such as `boot.kernelModules`.
    pub machine_settings: Vec<MachineSetting>,
    /// The ports that those modules open in the firewall.
    pub opened_ports: Vec<OpenedPort>,
    pub opened_ranges: Vec<OpenedRange>,
}

/// An entry of `fileSystems` or `systemd.mounts`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MachineMount {
    pub path: String,
    /// The type of the file system.
    pub kind: String,
    /// Whether a server provides its files.
    pub is_remote: bool,
    /// For a bind whose place a volume takes, where the machine has the files.
    pub source: Option<String>,
}

/// The secrets of a tool that decrypts them, as its family states them.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Decryption {
    pub tool: String,
    pub files: Vec<String>,
    /// The private keys, of which one must decrypt. The likeliest comes first.
    pub identities: Vec<String>,
    /// The first name of the tool's options.
    pub option: String,
    /// A secret file at this path is an identity that only the pods have.
    pub new_identity: String,
    /// The units that decrypt where NixOS boots.
    pub units: Vec<String>,
}

/// Work that NixOS starts outside `systemd.services`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Ungated {
    pub kind: UngatedKind,
    pub option: Vec<String>,
    /// Whether the operator defined it, and not a module of NixOS.
    pub is_operators: bool,
    /// Shell commands, or the conditions of a service.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum UngatedKind {
    /// An entry of `system.activationScripts` or `system.userActivationScripts`.
    Script,
    /// One definition of an option such as `boot.postBootCommands`.
    Commands,
    /// An entry of `systemd.user.services`, on a node with a lingering user.
    UserService,
    /// A service that Home Manager gives to a lingering user.
    HomeService,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MachineSetting {
    pub file: PathBuf,
    pub option: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct OpenedPort {
    pub file: PathBuf,
    #[serde(flatten)]
    pub port: Port,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenedRange {
    /// The module of NixOS that opens it. `None` if the operator does.
    pub file: Option<PathBuf>,
    pub protocol: Protocol,
    pub from: u16,
    pub to: u16,
}
