//! What a node has besides its units, as `nix/describe/system.nix` gives it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::Port;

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
    pub decryptions: Vec<Decryption>,
    pub ungated: Vec<Ungated>,

    /// The directory of NixOS's own modules.
    pub nixos_modules: PathBuf,
    /// What those modules set that only has an effect on a machine, such as `boot.kernelModules`.
    pub machine_settings: Vec<MachineSetting>,
    /// The ports that those modules open in the firewall.
    pub opened_ports: Vec<OpenedPort>,
}

/// An entry of `fileSystems` or `systemd.mounts`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MachineMount {
    pub path: String,
    /// The type of the file system.
    pub kind: String,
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
    pub new_identity: NewIdentity,
}

/// The path to propose for a key if the node names none, and the line of Nix that names it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewIdentity {
    pub path: String,
    pub line: String,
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
