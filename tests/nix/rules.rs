//! The Nix rules and `lib.policy`, on stock Nix with no nixpkgs.

use crate::support::{cases, common};
use std::collections::BTreeSet;
use std::fs;

use crate::support::cases::Case;
use crate::support::common::nix_eval;
use serde_json::{Value, json};

fn nix_findings<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, cases.map(Case::facts).collect::<Value>().to_string()).unwrap();
    let nodes = format!(
        "builtins.fromJSON (builtins.readFile {})",
        cases::nix(&json!(file.path()))
    );
    serde_json::from_value(
        nix_eval(&format!("map (import ./nix/rules) ({nodes})"))
            .exits(0)
            .json(),
    )
    .unwrap()
}

#[test]
#[ignore = "nix tier"]
fn the_nix_rules_meet_the_table() {
    let table = cases::table();
    for ((case, expected), found) in table
        .iter()
        .zip(nix_findings(table.iter().map(|(case, _)| case)))
    {
        assert_eq!(&cases::findings(&found), expected, "{}", case.name);
        for finding in found.as_array().unwrap() {
            let (subject, message) = (
                finding["subject"].as_str().unwrap(),
                finding["message"].as_str().unwrap(),
            );
            assert!(
                message.contains(subject),
                "{message} does not name {subject}"
            );
        }
    }
}

#[test]
#[ignore = "nix tier"]
fn nix_and_rust_agree_on_random_nodes() {
    let nodes: Vec<_> = (0..3000).map(cases::random).collect();
    let mut codes = BTreeSet::new();
    for (case, found) in nodes.iter().zip(nix_findings(nodes.iter())) {
        let found = cases::findings(&found);
        assert_eq!(found, case.rust_findings(), "{}: {}", case.name, case.node);
        codes.extend(
            found
                .iter()
                .map(|finding| finding.split(' ').next().unwrap().to_owned()),
        );
    }
    assert_eq!(codes.len(), 12, "the nodes reach only {codes:?}");
}

fn policy(requests: &str) -> common::Run {
    nix_eval(&format!(
        "(import ./nix/policy.nix {requests}).fediversity.podRoles.roles"
    ))
}

#[test]
#[ignore = "nix tier"]
fn the_policy_merges_the_roles_of_all_requests() {
    let merged = policy(
        "[ { roles.a.replicas = 2; } { roles.b = { }; } { } { roles.a = { replicas = 2; ports.http.port = 80; }; } ]",
    );
    let expected = json!({ "a": { "replicas": 2, "ports": { "http": { "port": 80 } } }, "b": {} });
    assert_eq!(merged.exits(0).json(), expected);
    assert_eq!(policy("[ ]").exits(0).json(), json!({}));
}

#[test]
#[ignore = "nix tier"]
fn the_policy_names_both_sides_of_a_conflict() {
    let run = policy("{ wiki.roles.a.replicas = 2; shop.roles.a.replicas = 3; }").exits(1);
    let expected =
        "the request `shop` and the request `wiki` give `roles.a.replicas` different values";
    assert!(run.stderr.contains(expected), "{}", run.stderr);
}

#[test]
#[ignore = "nix tier"]
fn the_policy_refuses_what_is_not_data() {
    let package = r#"derivation { name = "a"; system = "a"; builder = "a"; }"#;
    for (value, kind) in [
        ("x: x".to_owned(), "a function"),
        ("./flake.nix".to_owned(), "a path"),
        (package.to_owned(), "a package"),
        (
            format!(r#""${{{package}}}/bin/a""#),
            "a string that refers to the Nix store",
        ),
        (r#"{ _type = "if"; }"#.to_owned(), "a module property"),
    ] {
        let run = policy(&format!("[ {{ }} {{ roles.a.service = {value}; }} ]")).exits(1);
        assert!(
            run.stderr
                .contains(&format!("`roles.a.service` in request 2 is {kind}")),
            "{}",
            run.stderr
        );
    }
    assert!(
        policy("[ { role.a = { }; } ]")
            .exits(1)
            .stderr
            .contains("request 1 is not of the form")
    );
}
