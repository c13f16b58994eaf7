//! Nix with the evaluator plugin loaded.

use std::path::Path;
use std::process::Command;

use crate::common::{ROOT, Run};

pub fn eval(expression: &str) -> Run {
    // `cargo test` does not build a cdylib.
    Run::of(
        Command::new(env!("CARGO"))
            .current_dir(ROOT)
            .args(["build", "--workspace", "--lib"]),
    )
    .exits(0);
    let library =
        Path::new(env!("CARGO_BIN_EXE_pod-roles")).with_file_name("libpod_roles_nix_plugin.so");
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
