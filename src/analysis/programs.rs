//! The programs that the rules know by name, whichever module runs them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(bound = "'de: 'static", deny_unknown_fields, rename_all = "camelCase")]
pub struct Programs {
    /// Those that order certificates, and how the names of units begin that do so.
    pub certificate_clients: Vec<&'static str>,
    pub certificate_units: Vec<&'static str>,
    /// Those that migrate a database.
    pub migrators: Vec<&'static str>,
    /// Those whose name stands in the key of their own port.
    pub own_port_words: Vec<&'static str>,
    /// The names of the directories in which they put secrets.
    pub secret_directories: Vec<&'static str>,
    /// The parts of a name that tell of a backup.
    pub backup_words: Vec<&'static str>,
    /// The commands that act on the machine, by what they do.
    pub machine_commands: BTreeMap<&'static str, Vec<&'static str>>,
    /// Those that show the purpose of a job, and in a daemon's script may be a detail.
    pub machine_commands_of_jobs: BTreeMap<&'static str, Vec<&'static str>>,
    /// The packages that work on a part of the machine, by that part.
    pub machine_tools: BTreeMap<&'static str, Vec<&'static str>>,
}

pub static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../nix/families/programs.json"))
        .expect("programs.json has these fields")
});
