//! `writeShellApplication` builds only a script that shellcheck passes.

use std::collections::BTreeSet;
use std::fs;

use serde::Deserialize;

use crate::support::common::{ROOT, Run, nix_eval};
use crate::support::images::shell;

#[derive(Deserialize)]
struct Script {
    file: String,
    name: String,
    text: String,
    flags: Vec<String>,
}

#[test]
#[ignore = "nixos tier"]
fn shellcheck_passes_the_text_of_every_shell_application() {
    let log = nix_eval("import ./tests/data/apps/shell-applications.nix")
        .exits(0)
        .stderr;
    let traces = log.lines().filter_map(|line| line.strip_prefix("trace: "));
    let directory = tempfile::tempdir().unwrap();
    let mut checked = BTreeSet::new();
    for script in traces.map(|json| serde_json::from_str::<Script>(json).unwrap()) {
        let file = directory.path().join(&script.name);
        fs::write(&file, script.text).unwrap();
        Run::of(
            std::process::Command::new("shellcheck")
                .args(script.flags)
                .arg(file),
        )
        .exits(0);
        checked.insert((script.file, script.name));
    }

    let search =
        "grep -r --include='*.nix' -o '[.]writeShellApplication {' modules nix examples templates";
    let calls = shell(
        ROOT.as_ref(),
        &format!("{search} | cut -d: -f1 | LC_ALL=C sort"),
    )
    .exits(0);
    assert_eq!(
        checked.iter().map(|(file, _)| file).collect::<Vec<_>>(),
        calls.stdout.lines().collect::<Vec<_>>(),
        "tests/data/apps/shell-applications.nix must reach each call"
    );
}
