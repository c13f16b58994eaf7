//! `pod-roles split` on real NixOS.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::common::{
    Run, assert_has, command, directory_with, in_repo, nix_eval, pod_roles_in,
};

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
        .filter_map(|line| line.strip_suffix("not known"));
    assert_eq!(
        scalable.map(str::trim).collect::<Vec<_>>(),
        ["app-worker", "chat-worker-mail", "helper", "sessions"]
    );
    assert!(!proposals.contains("yes"), "{proposals}");
}

#[test]
#[ignore = "nixos tier"]
fn each_obstacle_gets_its_remedy_and_none_an_acknowledgement() {
    let directory = directory_with(&[("node.nix", MIXED)]);
    let scales = "--scale app-worker=2 postgresql=1 sessions=1 --allow-privileged";
    let run = pod_roles_in(
        &directory,
        &format!("split node.nix {scales} --output pods.nix --write"),
    )
    .exits(0);
    assert_has(
        &run.stderr,
        "not known whether several copies of `app-worker` can run",
    );
    let module = read(&directory, "pods.nix");
    for part in [
        r#"machineUnits = [ "smartd" ];"#,
        r#"pods.sessions.runtime = "systemd";"#,
        "units.postgresql = [\n      \"postgresql\"\n      \"postgresql-setup\"\n",
        "path = \"/var/lib/postgresql\";\n      pods = [ \"postgresql\" ];",
        "bridges.helper-9998 = {",
        r#"systemd.services.app-worker.requires = [ "app-web.service" ];"#,
    ] {
        assert_has(&module, part);
    }
    assert!(!module.contains("acknowledged") && !module.contains("podSecurity"));
    pod_roles_in(&directory, "check node.nix --deny-warnings").exits(0);
}

/// A node that imports `tests/data/once/NAME.nix`, and has the definitions `more`.
fn node_of(name: &str, more: &str) -> TempDir {
    let case = fs::read_to_string(in_repo(&format!("tests/data/once/{name}.nix"))).unwrap();
    let node = format!("{{ lib, ... }}: {{\n  imports = [ ./case.nix ];\n  {more}\n}}\n");
    directory_with(&[("case.nix", &case), ("node.nix", &node)])
}

fn split(directory: &TempDir, scales: &str) -> Run {
    let command = format!("split node.nix --scale {scales} --output pods.nix --write");
    pod_roles_in(directory, &command)
}

fn objects_in(output: &Path) -> Vec<Value> {
    let files = fs::read_dir(output.join("manifests")).unwrap();
    let paths = files.map(|it| it.unwrap().path());
    let mut objects = Vec::new();
    for path in paths.filter(|it| it.extension().is_some_and(|end| end == "yaml")) {
        let text = fs::read_to_string(path).unwrap();
        let documents = serde_yaml_ng::Deserializer::from_str(&text);
        objects.extend(documents.map(|it| Value::deserialize(it).unwrap()));
    }
    objects.retain(|it| it["metadata"]["name"].is_string());
    objects
}

/// The access mode of each claim, and the strategy and the claims of each Deployment.
fn storage(directory: &TempDir) -> Value {
    pod_roles_in(directory, "generate node.nix --output out").exits(0);
    let (mut modes, mut deployments) = (json!({}), json!({}));
    for object in objects_in(&directory.path().join("out")) {
        let (name, spec) = (
            object["metadata"]["name"].as_str().unwrap(),
            &object["spec"],
        );
        if object["kind"] == "PersistentVolumeClaim" {
            modes[name] = spec["accessModes"][0].clone();
        } else if object["kind"] == "Deployment" {
            let volumes = spec["template"]["spec"]["volumes"]
                .as_array()
                .unwrap()
                .iter();
            let claims = volumes.filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
            let claims: Vec<_> = claims.collect();
            deployments[name] = json!({ "strategy": spec["strategy"]["type"], "claims": claims });
        }
    }
    json!({ "modes": modes, "deployments": deployments })
}

/// The Deployment `pod` is replaced, and no other mounts `claim`.
fn assert_sole_writer(storage: &Value, pod: &str, claim: &str, mode: &str) {
    assert_eq!(storage["modes"][claim], mode, "{claim}: {storage:#}");
    assert_eq!(storage["deployments"][pod]["strategy"], "Recreate");
    for (name, deployment) in storage["deployments"].as_object().unwrap() {
        let mounts = deployment["claims"]
            .as_array()
            .unwrap()
            .contains(&json!(claim));
        assert_eq!(mounts, name == pod, "{claim} in {name}: {storage:#}");
    }
}

/// The units of the role in the module, whatever its layout.
fn assert_role(directory: &TempDir, role: &str, units: &[&str]) {
    let module = read(directory, "pods.nix");
    let (_, rest) = module.split_once(&format!("units.{role} = [")).unwrap();
    let list = rest.split_once(']').unwrap().0.split_whitespace();
    assert_eq!(
        list.map(|it| it.trim_matches('"')).collect::<Vec<_>>(),
        units
    );
}

#[test]
#[ignore = "nixos tier"]
fn synapse_and_its_named_workers_run_once() {
    let scales = "matrix-synapse=2 matrix-synapse-worker-sender=2";
    let refusals = split(&node_of("synapse", ""), scales).exits(1).stderr;
    assert_has(
        &refusals,
        "`matrix-synapse` cannot be scaled to 2: it is Synapse's main process",
    );
    assert_has(
        &refusals,
        "`matrix-synapse-worker-sender` cannot be scaled to 2: Synapse assigns",
    );
}

#[test]
#[ignore = "nixos tier"]
fn sidekiq_scales_but_for_its_scheduler() {
    let refused = split(&node_of("mastodon", ""), "mastodon-sidekiq-all=2").exits(1);
    assert_has(&refused.stderr, "the queue `scheduler`");

    let queues = r#"services.mastodon.sidekiqProcesses = {
      clock.jobClasses = [ "default" "scheduler" ];
      rest.jobClasses = [ "push" "pull" ];
    };"#;
    let directory = node_of("mastodon", queues);
    split(&directory, "mastodon-sidekiq-clock=2").exits(1);
    let run = split(
        &directory,
        "mastodon-sidekiq-rest=2 mastodon-sidekiq-clock=1",
    )
    .exits(0);
    assert!(!run.stderr.contains("not known"), "{}", run.stderr);
    // Both share the media, so only the scheduler itself keeps its role from being rolled.
    let storage = storage(&directory);
    assert_eq!(storage["modes"]["social-mastodon"], "ReadWriteMany");
    for (role, strategy) in [("clock", "Recreate"), ("rest", "RollingUpdate")] {
        let deployment = &storage["deployments"][format!("social-mastodon-sidekiq-{role}")];
        assert_eq!(deployment["strategy"], strategy);
    }
}

#[test]
#[ignore = "nixos tier"]
fn a_written_role_cannot_repeat_the_scheduler_unless_the_fact_is_overruled() {
    let role = r#"fediversity.podRoles = {
      roles.sidekiq.replicas = 1;
      units.sidekiq = [ "mastodon-sidekiq-all" ];
    };
    fediversity.k8s.pods.sidekiq.autoscale = "external";"#;
    let overruled = format!(
        r#"imports = [ {{ {role} }} ]; fediversity.podRoles.facts."mastodon-sidekiq-all".runsOnce = false;"#
    );
    let repeats = |more: &str| {
        let directory = node_of("mastodon", "");
        let node = format!("{{ imports = [ ./case.nix {{ {more} }} ]; }}");
        fs::write(directory.path().join("node.nix"), node).unwrap();
        let report = pod_roles_in(&directory, "check node.nix --format=json").json();
        let findings = report["findings"].as_array().unwrap().iter();
        let codes = findings.filter_map(|it| it["code"].as_str());
        let codes = codes.filter(|it| ["runs-twice", "replicated-timer"].contains(it));
        codes.map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(repeats(role), ["runs-twice"]);
    assert!(repeats(&overruled).is_empty());
}

#[test]
#[ignore = "nixos tier"]
fn a_database_has_its_claim_to_itself() {
    let directory = node_of("postgresql-with-dumps", "");
    split(&directory, "postgresql=1").exits(0);
    assert!(!read(&directory, "pods.nix").contains("/var/backup"));
    assert_role(
        &directory,
        "postgresql",
        &["postgresql", "postgresql-setup"],
    );
    assert_sole_writer(
        &storage(&directory),
        "db-postgresql",
        "db-postgresql",
        "ReadWriteOnce",
    );

    let directory = node_of("vault-and-metrics", "");
    split(&directory, "vaultwarden=1 prometheus=1").exits(0);
    let storage = storage(&directory);
    assert_sole_writer(
        &storage,
        "home-vaultwarden",
        "home-vaultwarden",
        "ReadWriteOnce",
    );
    assert_sole_writer(
        &storage,
        "home-prometheus",
        "home-prometheus2",
        "ReadWriteOnce",
    );
}

#[test]
#[ignore = "nixos tier"]
fn units_that_need_the_files_of_a_database_go_along_and_cannot_leave() {
    let directory = node_of("other-modules", "");
    let refusal = split(&directory, "backup-vaultwarden=1").exits(1).stderr;
    assert_has(
        &refusal,
        "needs files in /var/lib/vaultwarden, where `vaultwarden` keeps a database",
    );

    split(
        &directory,
        "etcd=1 forgejo=1 grafana=1 redis-cache=1 vaultwarden=1",
    )
    .exits(0);
    assert_role(
        &directory,
        "vaultwarden",
        &["vaultwarden", "backup-vaultwarden"],
    );
    assert_role(
        &directory,
        "forgejo",
        &["forgejo", "forgejo-dump", "forgejo-secrets"],
    );
    let storage = storage(&directory);
    for role in ["etcd", "forgejo", "grafana", "redis-cache", "vaultwarden"] {
        let name = format!("many-{role}");
        assert_sole_writer(&storage, &name, &name, "ReadWriteOnce");
    }
}

#[test]
#[ignore = "nixos tier"]
fn what_may_be_a_database_stays_in_one_pod_too() {
    let directory = node_of("notes", "");
    split(&directory, "notes-worker=1").exits(0);
    assert_role(&directory, "notes-worker", &["notes-worker", "notes-web"]);
    assert_sole_writer(
        &storage(&directory),
        "notes-notes-worker",
        "notes-notes",
        "ReadWriteOnce",
    );

    let pinned = node_of(
        "notes",
        r#"fediversity.podRoles.mainUnits = [ "notes-web" ];"#,
    );
    let refusal = split(&pinned, "notes-worker=1").exits(1).stderr;
    assert_has(
        &refusal,
        "`notes-web` needs those files but cannot go along",
    );

    // The operator may share such a directory, and the role is then still replaced.
    let written = r#"fediversity.podRoles = {
      roles.worker.replicas = 1;
      units.worker = [ "notes-worker" ];
      mainUnits = [ "notes-web" ];
    };
    fediversity.k8s.volumes.notes = { path = "/var/lib/notes"; pods = [ "main" "worker" ]; };"#;
    let storage = storage(&node_of("notes", written));
    assert_eq!(
        storage["deployments"]["notes-worker"]["strategy"],
        "Recreate"
    );
}

#[test]
#[ignore = "nixos tier"]
fn a_second_split_mends_a_shared_database_and_keeps_the_mode_of_its_claim() {
    let directory = node_of(
        "postgresql-with-dumps",
        r#"fediversity.k8s.volumes.postgresql.className = "nfs";"#,
    );
    let node = read(&directory, "node.nix").replace("./case.nix", "./case.nix ./pods.nix");
    fs::write(directory.path().join("node.nix"), node).unwrap();
    let released = in_repo("tests/data/once/postgresql-split-by-6e101f9.nix");
    fs::copy(released, directory.path().join("pods.nix")).unwrap();
    let report = pod_roles_in(&directory, "check node.nix").exits(1).stdout;
    assert_has(&report, "error[shared-data-directory]");
    assert_has(&report, "volumes.postgresql.readWriteMany = true;");

    split(&directory, "postgresql=1").exits(0);
    assert_sole_writer(
        &storage(&directory),
        "db-postgresql",
        "db-postgresql",
        "ReadWriteMany",
    );
    let module = read(&directory, "pods.nix");
    split(&directory, "postgresql=1").exits(0);
    assert_eq!(read(&directory, "pods.nix"), module);
}

const STATED: &str = r#"let
  daemon = more: { wantedBy = [ "multi-user.target" ]; serviceConfig = { ExecStart = "/bin/app"; DynamicUser = true; } // more; };
in {
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services = { media = daemon { }; clock = daemon { }; thumbs = daemon { StateDirectory = "thumbs"; }; };
  fediversity.podRoles.facts = {
    media.ports = [ 8096 ];
    clock.runsOnce = "it rings";
    thumbs = { runsOnce = false; uses = [ "media" ]; };
  };
}"#;

#[test]
#[ignore = "nixos tier"]
fn the_facts_of_the_operator_give_refusals_and_bridges() {
    let directory = directory_with(&[("node.nix", STATED)]);
    assert_has(
        &split(&directory, "clock=2").exits(1).stderr,
        "it rings, so it must run once",
    );
    split(&directory, "thumbs=1").exits(0);
    let module = read(&directory, "pods.nix");
    assert_has(
        &module,
        "unit = \"media\";\n      port = 8096;\n      pods = [ \"thumbs\" ];",
    );
    assert_has(
        &module,
        "volumes.thumbs = {\n      path = \"/var/lib/thumbs\";\n      pods = [ \"thumbs\" ];",
    );

    // The claim of one replica is ReadWriteOnce, so two need another, which then stays.
    for scale in ["thumbs=2", "thumbs=3", "thumbs=1"] {
        split(&directory, scale).exits(0);
        assert_has(&read(&directory, "pods.nix"), "volumes.thumbs-2 = {");
    }
    assert_has(&read(&directory, "pods.nix"), "readWriteMany = true;");

    let silent = directory_with(&[("node.nix", &STATED.replace("[ 8096 ]", "[ ]"))]);
    assert_has(
        &split(&silent, "thumbs=2").exits(1).stderr,
        "nothing tells where that unit listens",
    );
}

#[test]
#[ignore = "nixos tier"]
fn a_fact_about_no_unit_stops_the_tool_and_stock_nix() {
    let directory = directory_with(&[(
        "node.nix",
        &STATED.replace("clock.runsOnce", "clok.runsOnce"),
    )]);
    let report = pod_roles_in(&directory, "check node.nix").exits(1).stdout;
    assert_has(&report, "did you mean `clock`?");
    let file = json!(directory.path().join("node.nix"))
        .to_string()
        .replace('$', "\\$");
    let sound = nix_eval(&format!(
        "(import ./nix/eval-node.nix {{ module = /. + {file}; }}).config.system.build.podRoles.isSound"
    ));
    assert_eq!(sound.exits(0).json(), false);
}

#[test]
#[ignore = "nixos tier"]
fn each_family_reads_options_that_exist_and_names_units_that_exist() {
    let faults = nix_eval("import ./tests/data/once/families.nix").exits(0);
    assert_eq!(faults.json(), json!([]));
}
