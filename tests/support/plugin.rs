//! Nix with the evaluator plugin loaded.

use std::process::Command;

use crate::support::common::{ROOT, Run};

pub fn eval(expression: &str) -> Run {
    // The plugin is a dev-dependency, so cargo puts it beside the test program.
    let library = std::env::current_exe()
        .unwrap()
        .with_file_name("libpod_roles_nix_plugin.so");
    let mut nix = Command::new("nix-instantiate");
    nix.current_dir(ROOT)
        .args(["--option", "plugin-files"])
        .arg(library);
    Run::of(nix.args([
        "--eval",
        "--strict",
        "--json",
        "--read-write-mode",
        "--expr",
        expression,
    ]))
}
