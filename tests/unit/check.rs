//! `pod-roles check` with no Nix: its reports, its exit status, and bad input.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::common::{
    Run, assert_has, command, directory_with, example, pod_roles, pod_roles_in,
};
use serde_json::json;

const MISTAKES: &str = r#"{
  networking.hostName = "shop";
  systemd.services.web.script = "serve";
  systemd.services.worker.script = "work";
  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ /* рабочий */ "wroker" "web" ];
    mainUnits = [ "web" ];
  };
}
"#;

fn check(text: &str, flags: &str) -> Run {
    let directory = directory_with(&[("node.nix", text)]);
    pod_roles_in(
        &directory,
        format!("check node.nix --no-eval {flags}").trim(),
    )
}

#[test]
fn findings_read_like_those_of_rustc() {
    insta::assert_snapshot!(check(MISTAKES, "").exits(1).stdout);
}

#[test]
fn the_json_has_the_promised_shape() {
    let report = check(MISTAKES, "--format json").exits(1).json();
    assert_eq!(
        (&report["version"], &report["verdict"]),
        (&json!(1), &json!("fail"))
    );
    let expected = json!({
        "code": "unknown-unit", "severity": "error", "subject": "wroker",
        "message": "the node has no unit `wroker`", "help": "did you mean `worker`?",
        "file": "node.nix", "line": 7, "column": 36,
    });
    assert_eq!(report["findings"][0], expected);
}

#[test]
fn line_ends_of_windows_change_nothing() {
    for format in ["--format human", "--format json", "--format sarif"] {
        let windows = check(&MISTAKES.replace('\n', "\r\n"), format).exits(1);
        assert_eq!(windows.stdout, check(MISTAKES, format).stdout);
    }
}

#[test]
fn what_the_text_does_not_tell_is_undecided() {
    let report = check(&example("mastodon"), "--format json").exits(3).json();
    assert_eq!(report["verdict"], "undecided");
    for finding in report["findings"].as_array().unwrap() {
        assert_eq!(finding["severity"], "undecided");
    }
}

#[test]
fn literal_facts_are_judged_without_nix() {
    let node = |replicas: u32, facts: &str| {
        format!(
            r#"{{
              systemd.services.clock.script = "tick";
              fediversity.podRoles = {{
                roles.clock.replicas = {replicas};
                units.clock = [ "clock" ];
                facts.{facts};
              }};
            }}"#
        )
    };
    let rings = r#"clock = { runsOnce = "it rings"; ports = [ 123 ]; }"#;
    check(&node(2, "clock.runsOnce = false"), "").exits(0);
    for (replicas, facts, code) in [
        (2, rings, "runs-twice"),
        (1, "clok.runsOnce = false", "unknown-unit"),
        (1, r#"clock.uses = [ "bell" ]"#, "unknown-unit"),
    ] {
        let report = check(&node(replicas, facts), "").exits(1).stdout;
        assert_has(&report, &format!("error[{code}]"));
    }
    check(&node(2, "clock.runsOnce = true"), "").exits(2);

    let directory = directory_with(&[("node.nix", &node(1, rings))]);
    pod_roles_in(&directory, "generate node.nix --no-eval --output out").exits(0);
    let role = fs::read_to_string(directory.path().join("out/manifests/role-clock.yaml"));
    assert_has(&role.unwrap(), "type: Recreate");
}

#[test]
fn a_certain_error_outweighs_what_is_undecided() {
    let doubled = example("mastodon").replace(r#""postgresql-setup""#, r#""mastodon-sidekiq-all""#);
    assert_has(
        &check(&doubled, "").exits(1).stdout,
        "error[unit-in-two-lists]",
    );
}

#[test]
fn built_units_decide_which_names_exist() {
    let unit = "[Service]\nExecStart=/bin/true\n";
    let node =
        r#"{ services.wiki.enable = true; fediversity.podRoles.mainUnits = [ "wiki" "wiky" ]; }"#;
    let directory = directory_with(&[("node.nix", node), ("units/wiki.service", unit)]);
    let run = pod_roles_in(
        &directory,
        "check node.nix --no-eval --units units --format json",
    );
    let report = run.exits(1).json();
    let errors = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] == "error");
    assert_eq!(
        errors.map(|finding| &finding["help"]).collect::<Vec<_>>(),
        ["did you mean `wiki`?"]
    );
}

#[test]
fn with_no_nix_one_line_says_so() {
    let run = Run::of(
        command()
            .env("PATH", "")
            .args(["check", "examples/web-worker/node.nix"]),
    )
    .exits(0);
    assert_eq!(
        run.stderr,
        "note: Nix is not installed, so the node is read as with `--no-eval`\n"
    );
    assert_eq!(run.stdout, "pass: no findings\n");
}

#[test]
fn an_old_nix_is_named() {
    let nix = "#!/bin/sh\n[ \"$1\" = --version ] && echo 'nix (Nix) 2.3.16' && exit\necho 'error: unrecognised flag' >&2; exit 1\n";
    let directory = directory_with(&[("nix", nix)]);
    fs::set_permissions(
        directory.path().join("nix"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let run = Run::of(
        command()
            .env("PATH", directory.path())
            .args(["check", "examples/web-worker/node.nix"]),
    );
    assert_has(&run.exits(2).stderr, "Nix 2.3.16 is too old");
}

#[test]
fn a_node_that_cannot_be_read_is_a_failure_of_the_tool() {
    let directory = directory_with(&[
        ("syntax.nix", "{\n  a = ;\n}"),
        ("cycle.nix", "{ imports = [ ./cycle.nix ]; }"),
        ("flake.nix", "{ outputs = _: { }; }"),
    ]);
    for (node, cause) in [
        ("absent.nix", "cannot read absent.nix"),
        ("syntax.nix", "syntax.nix:2:"),
        ("cycle.nix", "cycle"),
        ("flake.nix", "FLAKE#NAME"),
        (".", "no default.nix"),
        (".#", "give a name"),
        (".#shop", "only Nix can read a flake"),
    ] {
        let run = pod_roles_in(&directory, &format!("check {node} --no-eval")).exits(2);
        assert_has(&run.stderr, cause);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn the_manual_and_the_completions_cover_each_command() {
    let manual = pod_roles(["man"]).exits(0).stdout;
    for command in ["check", "generate", "build", "classify", "explain", "image"] {
        assert_has(&manual, &format!(".SH \"{}\"", command.to_uppercase()));
        for shell in ["bash", "zsh", "fish"] {
            assert_has(&pod_roles(["completions", shell]).exits(0).stdout, command);
        }
    }
    assert_has(&manual, r"\-\-deny\-warnings");
}
