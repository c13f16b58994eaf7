//! The evaluator plugin, in whichever Nix is on PATH.

use crate::support::plugin;
use std::process::Command;

use crate::support::common::Run;

#[test]
#[ignore = "nix tier"]
fn the_plugin_loads_and_adds_its_builtin_only_where_nix_has_the_c_api() {
    let search = r#"grep -q nix_alloc_primop "$(command -v nix-instantiate)""#;
    let has_api = Run::of(Command::new("sh").args(["-c", search])).status == 0;
    let run = plugin::eval("builtins ? podRolesCheck").exits(0);
    assert_eq!(run.json(), has_api);
    assert_eq!(run.stderr, "");
}
