//! The findings on real applications are those of `tests/data/survey/labels.tsv`.

use std::{env, fs};

use crate::support::common::{in_repo, pod_roles};

/// Between them these show every kind of evidence. `checks/survey` sets `SURVEY` for more.
const QUICK: &str = "glitchtip lemmy mastodon";
const LABELS: &str = include_str!("../data/survey/labels.tsv");

/// The application, split, label, code, unit, a text of the message, and the reason.
fn labels() -> impl Iterator<Item = [&'static str; 7]> {
    let fields = |line: &'static str| line.split('\t').collect::<Vec<_>>().try_into().unwrap();
    LABELS.lines().skip(1).map(fields)
}

fn applications() -> Vec<String> {
    let files = fs::read_dir(in_repo("tests/data/survey/apps")).unwrap();
    let name = |file: fs::DirEntry| {
        file.path()
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned()
    };
    files.map(|file| name(file.unwrap())).collect()
}

/// The findings that have no label, and the labels that have no finding.
fn differences(application: &str, split: &str) -> Vec<String> {
    let module = tempfile::NamedTempFile::with_suffix(".nix").unwrap();
    let survey = in_repo("tests/data/survey");
    let text = format!(
        "let at = name: /. + {survey:?} + name; in import (at \"/node.nix\") (at \"/apps/{application}.nix\") \"{split}\""
    );
    fs::write(&module, text).unwrap();
    let report = pod_roles(["check", "--format=json", module.path().to_str().unwrap()]).json();
    let mut findings = report["findings"].as_array().unwrap().clone();
    findings.retain(|finding| finding["severity"] != "note");
    let mut differences = Vec::new();
    for [.., label, code, unit, text, _] in labels().filter(|row| row[..2] == [application, split])
    {
        let found = findings.iter().position(|finding| {
            finding["code"] == code
                && finding["subject"] == unit
                && finding["message"].as_str().unwrap().contains(text)
        });
        if found.map(|index| findings.remove(index)).is_some() == (label == "missed") {
            differences.push(format!("no longer {label}: {code} {unit} {text}"));
        }
    }
    differences.extend(
        findings
            .iter()
            .map(|finding| format!("no label: {}", finding["message"])),
    );
    println!("{application}, {split}: {differences:?}");
    differences
}

#[test]
#[ignore = "nixos tier"]
fn the_findings_are_the_labelled_ones() {
    let chosen = match env::var("SURVEY").as_deref().unwrap_or(QUICK) {
        "all" => applications(),
        names => names.split(' ').map(String::from).collect(),
    };
    let splits = chosen
        .iter()
        .flat_map(|name| [(name, "naive"), (name, "sound")]);
    let all: Vec<_> = splits
        .flat_map(|(name, split)| differences(name, split))
        .collect();
    assert!(all.is_empty(), "{all:#?}");
}
