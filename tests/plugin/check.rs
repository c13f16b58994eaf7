//! `builtins.podRolesCheck`, in a Nix that has the C API.

use crate::support::common::{assert_has, directory_with, example, nix_eval, pod_roles};
use crate::support::plugin;
use serde_json::json;

fn node(module: &str) -> String {
    format!("(import ./nix/eval-node.nix {{ module = {module}; }}).config")
}

#[test]
#[ignore = "plugin tier"]
fn the_plugins_findings_equal_those_of_the_command() {
    let misspelt = example("mastodon").replace("sidekiq-all", "sidekiq-al");
    let directory = directory_with(&[
        (
            "naive.nix",
            &example("mastodon").replace("/var/lib/mastodon", "/srv"),
        ),
        ("misspelt.nix", &misspelt),
    ]);
    for (name, status) in [("naive.nix", 1), ("misspelt.nix", 1)] {
        let file = directory.path().join(name);
        let config = node(&format!(
            "/. + {}",
            json!(file).to_string().replace('$', "\\$")
        ));
        let inside = plugin::eval(&format!(
            "builtins.podRolesCheck {config}.system.build.podRoles.description"
        ));
        let outside = pod_roles(["check", "--format=json", file.to_str().unwrap()])
            .exits(status)
            .json();
        assert_ne!(outside["findings"], json!([]));
        assert_eq!(inside.exits(0).json(), outside);
    }
}

#[test]
#[ignore = "plugin tier"]
fn a_plain_build_shows_the_warnings_and_gives_the_same_derivations() {
    let derivations = format!(
        "with {}.system.build; map (output: output.drvPath) [ toplevel podRoles.images.main podRoles.check podRoles.manifests ]",
        node("./examples/machines/roundcube.nix")
    );
    let with = plugin::eval(&derivations).exits(0);
    assert_has(&with.stderr, "pod-roles [unserved-port]");
    assert_eq!(with.json(), nix_eval(&derivations).exits(0).json());
}

#[test]
#[ignore = "plugin tier"]
fn an_error_in_the_definitions_stops_a_plain_build() {
    let module = r#"{
      imports = [ ./examples/web-worker/node.nix ];
      systemd.services.worker.bindsTo = [ "web.service" ];
    }"#;
    let run = plugin::eval(&format!("{}.system.build.toplevel.drvPath", node(module)));
    assert_has(
        &run.exits(1).stderr,
        "pod-roles [hard-dependency-across-pods]",
    );
}

#[test]
#[ignore = "plugin tier"]
fn no_value_aborts_nix() {
    for value in [
        "null",
        "1",
        "1.5",
        "true",
        r#""text""#,
        "[ ]",
        "{ }",
        "(x: x)",
        "builtins.map",
        "/no/such/path",
        r#"(throw "no")"#,
        r#"(abort "no")"#,
        "(let x = x; in x)",
        "(let x = { inherit x; }; in x)",
        r#"{ version = 1; roles = "many"; }"#,
        r#"{ version = 1; name = builtins.substring 0 1 "é"; }"#,
        "{ __toString = _: 1; }",
    ] {
        // `Run` fails the test if a signal ends Nix.
        let run = plugin::eval(&format!("builtins.podRolesCheck {value}"));
        assert_has(&run.exits(1).stderr, "Error from custom function");
    }
}
