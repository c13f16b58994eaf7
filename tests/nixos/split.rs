//! `pod-roles split` on real NixOS.

use std::fs;

use tempfile::TempDir;

use crate::support::common::{Run, assert_has, command, directory_with, in_repo, pod_roles_in};

fn read(directory: &TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

fn machine(name: &str) -> String {
    fs::read_to_string(in_repo(&format!("examples/machines/{name}.nix"))).unwrap()
}

#[test]
#[ignore = "nixos tier"]
fn one_command_makes_a_split_that_passes_and_a_second_changes_nothing() {
    let directory = directory_with(&[("node.nix", &machine("pretalx").replace('\n', "\r\n"))]);
    let split = |replicas| {
        let scale = format!("--scale=pretalx-worker.service={replicas}");
        let args = [
            "split",
            "node.nix",
            &scale,
            "--output",
            "my pods.nix",
            "--write",
        ];
        Run::of(command().current_dir(&directory).args(args))
    };
    assert_has(
        &split(3).exits(0).stdout,
        "ReadWriteMany for /var/lib/pretalx",
    );
    let written = [
        read(&directory, "node.nix"),
        read(&directory, "my pods.nix"),
    ];
    assert_eq!(written[1], machine("pretalx-pods"));
    pod_roles_in(&directory, "check node.nix --deny-warnings").exits(0);

    split(3).exits(0);
    assert_eq!(
        [
            read(&directory, "node.nix"),
            read(&directory, "my pods.nix")
        ],
        written
    );

    let edited = written[1].replace("replicas = 3", "replicas = 4");
    fs::write(directory.path().join("my pods.nix"), &edited).unwrap();
    assert_has(&split(5).exits(2).stderr, "was edited");
    assert_eq!(read(&directory, "my pods.nix"), edited);
}

const MIXED: &str = r#"{ pkgs, ... }: let
  daemon = more: { wantedBy = [ "multi-user.target" ]; serviceConfig = { ExecStart = "/bin/app"; DynamicUser = true; } // more; };
in {
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services = { postgresql.enable = true; smartd.enable = true; };
  systemd.services = {
    app-worker = daemon { } // { bindsTo = [ "app-web.service" ]; environment.APP_HELPER_ENABLED = "1"; };
    app-web = daemon { ExecStartPre = "/bin/app migrate"; };
    app-clock = daemon { ExecStart = "/bin/celery beat"; };
    app-report = { startAt = "daily"; script = "true"; };
    helper = daemon { ExecStart = "/bin/helper --port 9998"; };
    notes = daemon { Environment = "DATABASE_URL=sqlite:///var/lib/notes/db"; StateDirectory = "notes"; };
    pictures = daemon { StateDirectory = "pictures"; };
    app-update-db = daemon { };
    chat = daemon { ExecStart = "/bin/chat --listen 127.0.0.1:9093"; };
    chat-worker-mail = daemon { Environment = "MAIN_URL=http://127.0.0.1:9093"; };
    sessions = daemon { PAMName = "login"; };
  };
}"#;

#[test]
#[ignore = "nixos tier"]
fn what_must_run_once_is_refused_with_its_reason() {
    let directory = directory_with(&[("node.nix", MIXED)]);
    let reasons = [
        ("postgresql", "a server that others share"),
        ("app-web", "migrates a database"),
        ("app-clock", "schedules jobs"),
        ("app-report", "a timer starts it"),
        ("notes", "SQLite"),
        ("pictures", "may be its own database"),
        ("app-update-db", "migrates a database"),
        ("chat", "its workers report to it"),
        ("smartd", "needs a machine"),
        ("app-wroker", "did you mean `app-worker`?"),
    ];
    let scales = reasons
        .map(|(unit, _)| format!("--scale {unit}=2"))
        .join(" ");
    let refused = pod_roles_in(
        &directory,
        &format!("split node.nix {scales} --output pods.nix"),
    )
    .exits(1);
    for ((unit, reason), line) in reasons.iter().zip(refused.stderr.lines()) {
        assert_has(line, &format!("`{unit}`"));
        assert_has(line, reason);
    }
    assert_eq!(refused.stderr.lines().count(), reasons.len());
    assert!(!directory.path().join("pods.nix").exists());

    let proposals = pod_roles_in(&directory, "split node.nix").exits(0).stdout;
    let scalable = proposals
        .lines()
        .filter_map(|line| line.strip_suffix("yes"));
    assert_eq!(
        scalable.map(str::trim).collect::<Vec<_>>(),
        ["app-worker", "chat-worker-mail", "helper", "sessions"]
    );
}

#[test]
#[ignore = "nixos tier"]
fn each_obstacle_gets_its_remedy_and_none_an_acknowledgement() {
    let directory = directory_with(&[("node.nix", MIXED)]);
    let scales = "--scale app-worker=2 postgresql=1 sessions=1";
    pod_roles_in(
        &directory,
        &format!("split node.nix {scales} --output pods.nix --write"),
    )
    .exits(0);
    let module = read(&directory, "pods.nix");
    for part in [
        r#"machineUnits = [ "smartd" ];"#,
        r#"pods.sessions.runtime = "systemd";"#,
        r#"podSecurity = "baseline";"#,
        "units.postgresql = [\n      \"postgresql\"\n      \"postgresql-setup\"\n",
        "path = \"/var/lib/postgresql\";\n      pods = [ \"postgresql\" ];",
        "bridges.helper-9998 = {",
        r#"systemd.services.app-worker.requires = [ "app-web.service" ];"#,
    ] {
        assert_has(&module, part);
    }
    assert!(!module.contains("acknowledged"));
    pod_roles_in(&directory, "check node.nix --deny-warnings").exits(0);
}
