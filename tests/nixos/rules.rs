//! The table of cases on real NixOS: its assertions, and the Rust rules on its description.

use crate::support::cases;
use crate::support::cases::{Case, Findings};
use crate::support::common::nix_eval;

/// What the assertions find, and what the tool finds in the same evaluation.
fn evaluate(cases: &[&Case]) -> Vec<(Findings, Findings)> {
    let nodes = cases
        .iter()
        .map(|case| format!("(found \"{}\" {})", case.method, cases::nix(&case.node)));
    let answers = nix_eval(&format!(
        "let
           # One package set serves all nodes.
           pkgs = import <nixpkgs> {{ }};
           found = method: node:
             let
               module = {{ imports = [ node ]; nixpkgs = {{ inherit pkgs; }}; }};
               inherit (import ./nix/eval-node.nix {{ inherit module method; }}) config;
             in {{
               asserted = builtins.catAttrs \"podRoles\" config.assertions;
               description = pkgs.lib.recursiveUpdate config.system.build.podRoles.description {{ evaluation.assertions = [ ]; }};
             }};
         in [ {} ]",
        nodes.collect::<String>()
    ));
    let answers = answers.exits(0).json();
    let findings = answers.as_array().unwrap().iter().map(|answer| {
        let report = pod_roles::check_description(&answer["description"].to_string()).unwrap();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        (
            cases::findings(&answer["asserted"]),
            cases::findings(&report["findings"]),
        )
    });
    findings.collect()
}

#[test]
#[ignore = "nixos tier"]
fn real_nixos_meets_the_table() {
    for batch in cases::table().chunks(15) {
        let found = evaluate(&batch.iter().map(|(case, _)| case).collect::<Vec<_>>());
        for ((case, expected), (asserted, checked)) in batch.iter().zip(found) {
            assert_eq!((&asserted, &checked), (expected, expected), "{}", case.name);
        }
    }
}
