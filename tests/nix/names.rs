//! The constants that Nix repeats are those of the Rust crates.

use pod_spec::names::*;
use serde_json::json;
use systemd_unit::{BOOT_TARGETS, DirectoryKind};

use crate::support::common::nix_eval;

macro_rules! by_name {
    ($($name:ident),*) => { json!({ $(stringify!($name): $name),* }) };
}

#[test]
#[ignore = "nix tier"]
fn nix_has_the_same_names() {
    let names = by_name!(
        ACTIVATED,
        AGENT,
        AUTHORITY_KEY,
        BRIDGES,
        BRIDGE_SECRETS,
        DOCUMENTS,
        ETC,
        FOREIGN_MOUNTS,
        MACHINE_TOOLS,
        MAIN,
        MARKS,
        ORDER_PORT,
        OUTSIDE_STATE,
        POD_INIT,
        POD_VARIABLE,
        SECRETS,
        SECRET_KEYS,
        STATE,
        SYSTEMD_TOOLS,
        UNREAD_COMMAND
    );
    assert_eq!(
        nix_eval("import ./nix/model/names.nix").exits(0).json(),
        names
    );
}

#[test]
#[ignore = "nix tier"]
fn nix_has_the_same_boot_targets_and_directories() {
    let syntax = "import ./nix/model/syntax.nix { lib = null; text = null; words = null; }";
    let found = nix_eval(&format!("with {syntax}; [ bootTargets directoryRoots ]"));
    let roots: serde_json::Value = DirectoryKind::ALL
        .map(|it| (it.key(), it.root()))
        .into_iter()
        .collect();
    assert_eq!(found.exits(0).json(), json!([BOOT_TARGETS, roots]));
}
