//! What Nix tells of a native pod.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Files;

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NativePod {
    /// `networking.hostName`.
    pub host_name: String,
    pub level: Level,
    /// The pod's services, their timers, sockets and paths, and the targets, by full name.
    pub units: BTreeMap<String, UnitFile>,
    /// For a unit that a package may ship, those packages. The builder of the image reads them.
    pub shipped: BTreeMap<String, Vec<PathBuf>>,
    /// The users of the image's `/etc/passwd`, those of `DynamicUser=` too.
    pub users: BTreeMap<String, User>,
    /// The number of each group of the image's `/etc/group`.
    pub groups: BTreeMap<String, u32>,
    /// The lines of `tmpfiles.d` that the pod's units rest on.
    pub tmpfiles: Vec<String>,
    /// The rules of logrotate, by the full name of the service in whose container they run.
    pub rotations: BTreeMap<String, Vec<Rotation>>,
    /// Whether the image has a setuid or setgid program.
    pub has_setuid: bool,
    pub files: Files,
}

/// One entry of `services.logrotate.settings`.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    pub name: String,
    /// It lacks only the path of the file in which logrotate keeps its dates.
    pub command: Vec<String>,
    /// The directory of the logs.
    pub directory: PathBuf,
}

/// The level of Pod Security that a native pod meets.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Baseline,
    Restricted,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UnitFile {
    /// The unit file, followed by its drop-ins.
    pub text: String,
    pub wanted_by: Vec<String>,
    pub required_by: Vec<String>,
    pub upheld_by: Vec<String>,
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct User {
    pub uid: u32,
    pub group: String,
    pub extra_groups: Vec<String>,
    pub home: PathBuf,
    /// The mode with which NixOS makes the home directory, or `null` if it makes none.
    #[serde(deserialize_with = "crate::nullable")]
    pub home_mode: Option<String>,
    pub shell: PathBuf,
}
