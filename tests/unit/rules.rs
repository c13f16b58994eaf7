//! The table of cases, against the Rust rules: from a description, and from source text.

use crate::support::cases;
use std::fs;

use crate::support::cases::{Case, Findings};
use crate::support::common::pod_roles;

fn read_from_source(case: &Case) -> (i32, Findings) {
    let file = tempfile::NamedTempFile::with_suffix(".nix").unwrap();
    fs::write(&file, cases::nix(&case.node)).unwrap();
    let path = file.path().to_str().unwrap();
    let run = pod_roles([
        "check",
        path,
        "--no-eval",
        "--format=json",
        "--method",
        &case.method,
    ]);
    (run.status, cases::findings(&run.json()["findings"]))
}

#[test]
fn the_rust_rules_meet_the_table() {
    for (case, expected) in cases::table() {
        assert_eq!(case.rust_findings(), expected, "{}", case.name);
    }
}

#[test]
fn the_source_reader_meets_the_table() {
    for (case, expected) in cases::table() {
        if case.needs_evaluation() {
            assert_eq!(read_from_source(&case).0, 3, "{}", case.name);
            continue;
        }
        let status = i32::from(!expected.is_empty());
        assert_eq!(read_from_source(&case), (status, expected), "{}", case.name);
    }
}

#[test]
fn a_literal_node_reads_the_same_as_its_description() {
    let literal = |case: &Case| !case.needs_evaluation();
    for case in (0..130).map(cases::random).filter(literal) {
        assert_eq!(
            read_from_source(&case).1,
            case.rust_findings(),
            "{}",
            case.name
        );
    }
}

#[test]
fn a_description_with_an_unknown_or_a_missing_field_is_refused() {
    let (case, _) = cases::table()
        .into_iter()
        .find(|(it, _)| it.is_sound())
        .unwrap();
    let error = |facts: &serde_json::Value| {
        format!(
            "{:#}",
            pod_roles::check_description(&facts.to_string()).unwrap_err()
        )
    };
    for (parent, field) in [
        ("", "mainUnits"),
        ("/k8s/storage", "className"),
        ("/roles/worker", "replicas"),
        ("/firewall", "allowedTCPPorts"),
        ("/evaluation", "system"),
        ("/evaluation/definitions", "packages"),
    ] {
        let mut facts = case.facts();
        let value = facts
            .pointer_mut(parent)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .remove(field);
        assert!(
            error(&facts).contains(&format!("{field}`")),
            "{}",
            error(&facts)
        );
        facts.pointer_mut(parent).unwrap()[field] = value.clone().unwrap();
        facts.pointer_mut(parent).unwrap()["renamed"] = value.unwrap();
        assert!(error(&facts).contains("renamed`"), "{}", error(&facts));
    }
    assert!(error(&serde_json::json!({ "version": 1 })).contains("the same release"));
}
