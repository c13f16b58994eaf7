//! The source reader, held against Nix and NixOS.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::common::{Run, command, nix_eval};
use crate::support::random_modules::Writer;
use crate::support::refused;
use serde_json::{Value, json};
use tempfile::TempDir;

const CASES: usize = 400;

fn run(args: &[&str], directory: &Path) -> Run {
    Run::of(command().current_dir(directory).args(args))
}

/// Writes the cases, of which every second may compute, and has Nix evaluate them all at once.
fn for_each_case(
    seed: u8,
    definitions: impl Fn(&mut Writer) -> Vec<String>,
    mut compare: impl FnMut(&Path, &Value) -> (i32, bool),
) {
    let directory = TempDir::new().unwrap();
    let case = |number: usize| directory.path().join(number.to_string());
    let mut writer = Writer::new(seed);
    let mut texts = Vec::new();
    for number in 0..CASES {
        writer.computes = number % 2 == 1;
        let definitions = definitions(&mut writer);
        let files = writer.files(definitions);
        fs::create_dir(case(number)).unwrap();
        for (name, text) in &files {
            fs::write(case(number).join(name), text).unwrap();
        }
        texts.push(files.map(|(_, text)| text).join("\n\n"));
    }
    let arguments = format!(
        "{{ directory = /. + {:?}; count = {CASES}; }}",
        directory.path()
    );
    let truths = nix_eval(&format!(
        "import ./tests/data/source/evaluate.nix {arguments}"
    ));
    let mut statuses = BTreeMap::<_, usize>::new();
    for (number, truth) in truths
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
    {
        let (status, agrees) = compare(&case(number), truth);
        let is_right = match (status, truth.is_null()) {
            (3, _) => number % 2 == 1 && agrees,
            (2, refused) => refused,
            (1, true) => number % 2 == 1,
            // Nix also refuses a wrong name in computed code under `mkIf false`, which defines nothing.
            (0, true) => number % 2 == 1 && texts[number].contains("mkIf false"),
            (_, refused) => !refused && agrees,
        };
        assert!(
            is_right,
            "exit {status}, Nix has {truth}\n{}",
            texts[number]
        );
        *statuses.entry(status).or_default() += 1;
    }
    let is_varied = statuses.values().filter(|&&count| count >= 10).count() >= 3;
    assert!(is_varied, "{statuses:?}");
}

/// The errors that the lists and the units of an evaluated node have.
fn errors_of(truth: &Value) -> BTreeSet<(String, String)> {
    let mut errors = BTreeSet::new();
    for unit in ["a", "b", "c"] {
        let lists = [
            &truth["mainUnits"],
            &truth["sharedUnits"],
            &truth["units"]["r"],
        ];
        let has = |list: &&&Value| {
            list.as_array()
                .is_some_and(|list| list.contains(&json!(unit)))
        };
        let (lists, enabled) = (lists.iter().filter(has).count(), &truth["enabled"][unit]);
        let codes = [
            ("unknown-unit", lists > 0 && enabled.is_null()),
            ("unit-in-two-lists", lists > 1),
            ("unclassified-unit", lists == 0 && enabled == true),
        ];
        let found = codes.into_iter().filter(|(_, holds)| *holds);
        errors.extend(found.map(|(code, _)| (code.to_owned(), unit.to_owned())));
    }
    errors
}

#[test]
#[ignore = "nixos tier"]
fn lists_and_units_are_read_as_the_module_system_reads_them() {
    let definitions = |writer: &mut Writer| {
        let mut all = vec!["{ fediversity.podRoles.roles.r = { }; }".to_owned()];
        for _ in 0..1 + writer.below(4) {
            let list = writer.pick(&["mainUnits", "sharedUnits", "units.r"]);
            let value = writer.list(&["a", "b", "c"]);
            all.push(writer.definition(&format!("fediversity.podRoles.{list}"), value, true));
        }
        for _ in 0..writer.below(7) {
            let unit = writer.pick(&["a", "b", "c"]);
            let (option, value) = match writer.pick(&["true", "false", "\"x\""]) {
                "\"x\"" => ("script", "\"x\""),
                value => ("enable", value),
            };
            let option = format!("systemd.services.{unit}.{option}");
            all.push(writer.definition(&option, value.into(), false));
        }
        all
    };
    for_each_case(1, definitions, |case, truth| {
        let check = run(&["check", "--no-eval", "--format=json", "node.nix"], case);
        if check.status == 2 || truth.is_null() {
            return (check.status, true);
        }
        let report = check.json();
        let findings = report["findings"].as_array().unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let found: BTreeSet<_> = findings
            .iter()
            .filter(|it| it["severity"] == "error" && it["code"] != "phantom-unit")
            .map(|it| (text(&it["code"]), text(&it["subject"])))
            .filter(|(_, subject)| subject != "r")
            .collect();
        let is_partial = findings.iter().any(|it| it["severity"] == "undecided");
        let expected = errors_of(truth);
        (
            check.status,
            found == expected || is_partial && found.is_subset(&expected),
        )
    });
}

#[test]
#[ignore = "nixos tier"]
fn settings_are_merged_as_the_module_system_merges_them() {
    let definitions = |writer: &mut Writer| {
        let mut all = Vec::new();
        let text = writer.string();
        all.push(format!(
            "{{ fediversity.k8s.openbao.caCertificate = {text}; }}"
        ));
        for _ in 0..2 + writer.below(5) {
            let (option, value) = match writer.below(12) {
                0..4 => ("imagePullSecrets", writer.list(&["a", "b", "c", "d"])),
                4 | 5 => (
                    "storage.className",
                    writer.pick(&["null", "\"a\"", "\"b\""]).into(),
                ),
                6..9 => (
                    "served.ports.a.port",
                    writer.pick(&["80", "80", "81", "81", "0"]).into(),
                ),
                9 => ("served.ports.a.protocol", "\"UDP\"".into()),
                10 => ("served.ports.b.port", "90".into()),
                _ => (
                    writer.pick(&["storage.size", "storage.sise"]),
                    "\"1Gi\"".into(),
                ),
            };
            let is_list = option == "imagePullSecrets";
            all.push(writer.definition(&format!("fediversity.k8s.{option}"), value, is_list));
        }
        all.push("{ networking.firewall.enable = false; }".into());
        all
    };
    for_each_case(2, definitions, |case, truth| {
        let args = [
            "generate",
            "--no-eval",
            "--tag=t",
            "--output=out",
            "node.nix",
        ];
        let status = run(&args, case).status;
        let Ok(plan) = fs::read(case.join("out/plan.json")) else {
            return (status, status != 1);
        };
        let plan: Value = serde_json::from_slice(&plan).unwrap();
        let same = |pointer: &&str| plan["k8s"].pointer(pointer) == truth["k8s"].pointer(pointer);
        let read = [
            "/imagePullSecrets",
            "/storage",
            "/served",
            "/openbao/caCertificate",
        ];
        (status, read.iter().all(same))
    });
}

#[test]
#[ignore = "nixos tier"]
fn evaluation_refuses_the_nodes_that_the_reader_does_not_pass() {
    let table = refused::table();
    let modules: String = table
        .values()
        .map(|it| format!("({})\n", it.module()))
        .collect();
    let descriptions = nix_eval(&format!(
        "let pkgs = import <nixpkgs> {{ }}; in map (node:
           (import ./nix/eval-node.nix {{ module = {{ imports = [ node ]; nixpkgs = {{ inherit pkgs; }}; }}; }})
             .config.system.build.podRoles.description) [ {modules} ]"
    ));
    let descriptions = descriptions.exits(0).json();
    for ((name, case), description) in table.iter().zip(descriptions.as_array().unwrap()) {
        let report = pod_roles::check_description(&description.to_string()).unwrap();
        let report: Value = serde_json::from_str(&report).unwrap();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let is_found = findings.any(|it| it["code"] == case.code && it["severity"] == "error");
        assert!(is_found, "{name}: {report:#}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_option_types_are_those_of_the_modules() {
    let differences = nix_eval("import ./tests/data/source/option-types.nix").exits(0);
    assert_eq!(differences.json(), json!([]));
}

#[test]
#[ignore = "nixos tier"]
fn harmless_options_make_no_unit_and_open_no_port() {
    let effects = nix_eval("import ./tests/data/source/harmless.nix").exits(0);
    let none = json!({ "untried": [], "units": [], "sameNetwork": true });
    assert_eq!(effects.json(), none);
}

#[test]
#[ignore = "nixos tier"]
fn all_modules_of_nixos_are_read() {
    let list = nix_eval("toString <nixpkgs/nixos/modules/module-list.nix>");
    let list = list.exits(0).json();
    let directory = TempDir::new().unwrap();
    let node = format!(
        "{{ imports = import (/. + {list}); fediversity.podRoles.mainUnits = [ \"nginx\" ]; }}"
    );
    fs::write(directory.path().join("node.nix"), node).unwrap();
    run(&["check", "--no-eval", "node.nix"], directory.path()).exits(3);
}
