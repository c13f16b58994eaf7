//! The small faulty nodes of `tests/data/cases`. The first lines of each say what must happen.
//!
//! - `# expect: CODE TEXT` asks for a finding of that code that has the text, and `# expect: not-pass`
//!   only for a verdict other than a pass.
//! - `# flags: …` are further flags of `check`.
//! - `# remedy: by-hand` says that the lines of the help are not all that the user must do.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::common::{directory_with, in_repo, pod_roles_in};

/// Each help of these codes ends with lines that mend the node.
const PASTED: [&str; 11] = [
    "shared-data-directory",
    "shared-local-path",
    "loopback-across-pods",
    "hard-dependency-across-pods",
    "state-off-volume",
    "missing-file",
    "needs-machine",
    "runs-everywhere",
    "unserved-port",
    "exposed-database",
    "private-network",
];

struct Case {
    text: String,
}

impl Case {
    fn header(&self, key: &str) -> Vec<&str> {
        let prefix = format!("# {key}: ");
        let lines = self.text.lines();
        lines
            .filter_map(|line| line.strip_prefix(&prefix))
            .collect()
    }

    /// The report on the case with further modules.
    fn report(&self, text: &str, modules: &str) -> Value {
        let both = format!("{{ lib, ... }}: {{ imports = [ ./case.nix {modules} ]; }}");
        let directory = directory_with(&[("case.nix", text), ("node.nix", &both)]);
        let command = [&["check node.nix --format=json"], &self.header("flags")[..]].concat();
        pod_roles_in(&directory, &command.join(" ")).json()
    }

    fn is_as_it_says(&self) -> Result<(), String> {
        let report = self.report(&self.text, "");
        let findings = report["findings"].as_array().unwrap();
        let (mut text, mut pasted) = (self.text.clone(), Vec::new());
        assert!(!self.header("expect").is_empty());
        for expected in self.header("expect") {
            if expected == "not-pass" && report["verdict"] != "pass" {
                continue;
            }
            let (code, part) = expected.split_once(' ').unwrap_or((expected, ""));
            let is_it =
                |it: &&Value| it["code"] == code && it["message"].to_string().contains(part);
            let finding = findings.iter().find(is_it);
            let finding = finding.ok_or(format!("no {expected} in {report:#}"))?;
            if !PASTED.contains(&code) || !self.header("remedy").is_empty() {
                continue;
            }
            let help = finding["help"].as_str().unwrap();
            let help = help.split("\nIf it is harmless").next().unwrap();
            let (advice, lines) = help
                .split_once(":\n")
                .ok_or(format!("no lines in {help}"))?;
            if advice.contains("remove it from") {
                text = text.replace(&finding["subject"].to_string(), "");
            }
            let lines: String = lines.lines().take_while(|it| it.starts_with(' ')).collect();
            pasted.push(format!("{{ {lines} }}"));
        }
        if pasted.is_empty() {
            return Ok(());
        }
        let module = pasted.join("\n");
        let mended = self.report(&text, &module);
        let mut left = mended["findings"].as_array().unwrap().iter();
        match left.all(|finding| finding["severity"] == "note") {
            true => Ok(()),
            false => Err(format!("{module} leaves {mended:#}")),
        }
    }
}

/// A case that imports from Nix's search path needs sops-nix or agenix there.
fn check_all(with_search_path: bool) {
    let files = fs::read_dir(in_repo("tests/data/cases")).unwrap();
    let failure = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        if text.contains("imports = [ <") != with_search_path {
            return None;
        }
        let error = Case { text }.is_as_it_says().err()?;
        Some(format!("{}: {error}", path.display()))
    };
    let failures: Vec<_> = files.filter_map(|it| failure(it.unwrap().path())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "nixos tier"]
fn each_case_gives_its_finding_and_the_pasted_help_mends_it() {
    check_all(false);
}

#[test]
#[ignore = "nixos tier"]
fn so_do_the_cases_of_sops_nix_and_agenix() {
    check_all(true);
}
