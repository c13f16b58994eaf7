//! `invalid-value`, on the table of values.

use serde_json::json;

use crate::support::cases::Findings;
use crate::support::common::{directory_with, pod_roles_in};
use crate::support::values::{case, table};

#[test]
fn valid_values_pass_and_each_invalid_one_is_named() {
    for (name, setting) in table() {
        let found = |value: &str| case([setting.with(value)]).rust_findings();
        for value in &setting.valid {
            assert_eq!(found(value), Findings::new(), "{name}: {value}");
        }
        for value in &setting.invalid {
            let expected = Findings::from([format!("invalid-value {value}")]);
            assert_eq!(found(value), expected, "{name}");
        }
    }
}

#[test]
fn each_value_is_reported_at_its_line() {
    let node = include_str!("../data/cases/invalid-values.nix");
    let directory = directory_with(&[("node.nix", node)]);
    let run = pod_roles_in(&directory, "check node.nix --no-eval --format=json");
    let report = run.exits(1).json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 5, "{report:#}");
    for finding in findings {
        let line = node
            .lines()
            .nth(finding["line"].as_u64().unwrap() as usize - 1);
        let rest = &line.unwrap()[finding["column"].as_u64().unwrap() as usize - 1..];
        assert!(
            rest.starts_with(&finding["subject"].to_string()),
            "{finding}"
        );
    }
}

#[test]
fn the_name_of_an_image_has_a_limit() {
    let with_length = |length: usize| {
        let registry = format!("r.org/{}", "a".repeat(length - "r.org//shop".len()));
        case([json!({ "fediversity": { "k8s": { "registry": registry } } })]).rust_findings()
    };
    assert_eq!((with_length(255).len(), with_length(256).len()), (0, 1));
}
