//! The shortcuts of an evaluation that builds nothing: they spare packages, and change no answer.

use serde_json::Value;

use crate::support::common::{Run, assert_has, directory_with, nix_eval, pod_roles_in};

fn check(settings: &str) -> Run {
    let node = format!(r#"{{ pkgs, ... }}: {{ networking.hostName = "node"; {settings} }}"#);
    let directory = directory_with(&[("node.nix", &node)]);
    pod_roles_in(&directory, "check node.nix")
}

fn description(node: &str, shortcuts: &str) -> Value {
    let mut description = nix_eval(&format!(
        "(import ./src/read/eval/query.nix ({shortcuts}) false [ ] (_: {{ }})
           (import ./nix/eval-node.nix {{ module = {node}; }})).description"
    ))
    .exits(0)
    .json();
    // No rule reads where the loader's link leads, or how often a file defines a unit.
    for rule in description["system"]["tmpfiles"].as_array_mut().unwrap() {
        let text = rule.as_str().unwrap();
        if text.contains("stub-ld") {
            *rule = text.rsplit_once(' ').unwrap().0.into();
        }
    }
    let files = &mut description["systemdServices"]["suid-sgid-wrappers"]["files"];
    let files = files.as_array_mut().unwrap();
    files.sort_by_key(Value::to_string);
    files.dedup();
    description
}

#[test]
#[ignore = "nixos tier"]
fn a_node_has_the_same_description_with_them() {
    for node in [
        "./examples/mastodon/node.nix",
        r#"{ fediversity.k8s.runtime = "native"; services.postfix.enable = true; }"#,
        r#"{ fediversity.podRoles.sharedUnits = [ "suid-sgid-wrappers" ]; }"#,
        r#"{ fediversity.podRoles = { roles.a = { }; units.a = [ "suid-sgid-wrappers" ]; }; }"#,
        r#"{ config, ... }: { fediversity.podRoles.sharedUnits =
             builtins.filter (name: name == "nscd") (builtins.attrNames config.systemd.services); }"#,
        r#"{ lib, ... }: { fediversity.podRoles.roles.a = { };
             systemd.services.suid-sgid-wrappers = lib.mkIf true { script = "touch /var/lib/a"; }; }"#,
    ] {
        let with = description(node, "import ./src/read/eval/shortcuts.nix");
        assert!(with == description(node, "{ }"), "{node}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn check_instantiates_no_other_shell_and_no_static_program() {
    check(
        r#"nixpkgs.overlays = [ (_: _: { xonsh = throw "a shell"; pkgsStatic = throw "static"; }) ];"#,
    )
    .exits(0);
}

#[test]
#[ignore = "nixos tier"]
fn a_wrong_shell_and_a_wrong_wrapper_are_still_refused() {
    let run = check("users.users.ada = { isNormalUser = true; shell = pkgs.fish; };").exits(1);
    assert_has(&run.stdout, "programs.fish.enable is not true");
    let run =
        check(r#"security.wrappers.own = { source = "/bin/own"; group = "root"; };"#).exits(2);
    assert_has(&run.stderr, "security.wrappers.own.owner");
}
