//! The evaluator plugin, in whichever Nix is on PATH.

mod common;
mod plugin;

#[test]
#[ignore = "nix tier"]
fn the_plugin_loads_and_adds_its_builtin_only_where_nix_has_the_c_api() {
    let run = plugin::eval(
        r#"{ hasBuiltin = builtins ? podRolesCheck; hasApi = builtins.compareVersions builtins.nixVersion "2.35" >= 0; }"#,
    );
    let run = run.exits(0);
    assert_eq!(run.json()["hasBuiltin"], run.json()["hasApi"]);
    assert_eq!(run.stderr, "");
}
