//! `docs/guarantees.md` names only tests that exist, each with its tier, and leaves out no id.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::common::in_repo;

/// The lines above the first that begins with `start`, the nearest first.
fn find<'a>(text: &'a str, start: &str) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let at = lines.iter().position(|line| line.starts_with(start))?;
    Some(lines.into_iter().take(at).rev())
}

fn read(path: &str) -> String {
    fs::read_to_string(in_repo(path)).unwrap_or_default()
}

fn rust_sources(directory: &Path, sources: &mut Vec<String>) {
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            rust_sources(&path, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push(fs::read_to_string(path).unwrap());
        }
    }
}

fn tier_of_rust_test(source: &str, name: &str) -> Option<String> {
    let before = find(source, &format!("fn {name}("))?;
    let attributes: Vec<_> = before.take_while(|line| line.starts_with("#[")).collect();
    let tier = attributes.iter().find_map(|line| {
        let reason = line.strip_prefix("#[ignore = \"")?;
        reason.split([' ', '"']).next()
    });
    (attributes.contains(&"#[test]")).then(|| tier.unwrap_or("unit").into())
}

fn tier_of_scenario(suite: &str, name: &str) -> Option<String> {
    let source = read(&format!("tests/scenarios/suites/{suite}.py"));
    let mut before = find(&source, &format!("def {name}("))?;
    let places = before.find_map(|line| line.strip_prefix("PLACES = "));
    let tier = places.map_or("cluster, vm".into(), |set| set.replace(['{', '}', '"'], ""));
    name.starts_with("test_").then_some(tier)
}

fn tier_of(name: &str, rust: &[String]) -> Option<String> {
    if let Some((suite, test)) = name.split_once('.') {
        tier_of_scenario(suite, test)
    } else if find(&read("tests/data/rules/rules.toml"), &format!("[{name}]")).is_some() {
        Some("table".into())
    } else if find(&read("tests/vm/default.nix"), &format!("{name} = import")).is_some() {
        Some("vm".into())
    } else {
        (rust.iter()).find_map(|source| tier_of_rust_test(source, name))
    }
}

/// The first and the last cell of each row in the tables of guarantees.
fn rows(page: &str) -> Vec<(&str, &str)> {
    let tables = page.split("| Id | Guarantee | Tests |\n|---|---|---|\n");
    let lines = (tables.skip(1)).flat_map(|rest| rest.lines().take_while(|line| !line.is_empty()));
    let cells = |line| match Vec::from_iter(str::split(line, '|').map(str::trim))[..] {
        ["", ids, _, tests, ""] => (ids, tests),
        _ => panic!("not three cells: {line}"),
    };
    lines.map(cells).collect()
}

/// The entries of the page that name no test, or another tier than its own.
fn wrong_entries(page: &str) -> Vec<&str> {
    let mut rust = Vec::new();
    for directory in ["crates", "src", "tests"] {
        rust_sources(&in_repo(directory), &mut rust);
    }
    let is_right = |entry: &str| {
        entry.split_once(": ").is_some_and(|(tier, name)| {
            tier_of(name.trim_matches('`'), &rust).as_deref() == Some(tier)
        })
    };
    let entries = (rows(page).into_iter()).flat_map(|(_, tests)| tests.split("<br>"));
    entries.filter(|entry| !is_right(entry)).collect()
}

#[test]
fn every_test_on_the_page_exists_in_its_tier() {
    assert_eq!(wrong_entries(&read("docs/guarantees.md")), [""; 0]);
}

#[test]
fn a_missing_test_or_a_wrong_tier_is_noticed() {
    let wrong = [
        "unit: `no_such_test`",
        "unit: `wrong_entries`",
        "nix: `every_id_has_a_row`",
        "unit: `every_vm_test_instantiates`",
        "table: `no-such-case`",
        "cluster, vm: `units.test_nothing`",
        "cluster, vm: `units.setup`",
        "cluster, vm: `network_policy.test_no_other_pod_reaches_them`",
        "`one-machine`",
    ];
    let tests = format!("vm: `one-machine`<br>{}", wrong.join("<br>"));
    let page = format!("| Id | Guarantee | Tests |\n|---|---|---|\n| | All. | {tests} |\n");
    assert_eq!(wrong_entries(&page), wrong);
}

#[test]
fn every_id_has_a_row() {
    let page = read("docs/guarantees.md");
    let named = (rows(&page).into_iter()).flat_map(|(ids, _)| ids.split_terminator(", "));
    let all = ((1..=17).map(|n| format!("1.{n}")))
        .chain((1..=12).map(|n| format!("2.{n}")))
        .chain((1..=2).map(|n| format!("edge {n}")))
        .chain((1..=14).map(|n| format!("FR-{n:03}")))
        .chain(["FR-010a".into()])
        .chain((1..=5).map(|n| format!("SC-{n:03}")));
    assert_eq!(
        BTreeSet::from_iter(named.map(String::from)),
        BTreeSet::from_iter(all)
    );
}
