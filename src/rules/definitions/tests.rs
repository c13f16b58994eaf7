//! Each case is a node with the role `work`, given as the lines of its units.

use serde_json::{Value, json};

use super::check;
use crate::finding::{Remedy, Severity};
use crate::node::{Evaluation, Node, System};

const POSTGRES: (&str, &str, &str) = ("main", "postgresql", "RuntimeDirectory=postgresql");
const WEB: (&str, &str, &str) = ("main", "web", "Environment=PORT=8080; RuntimeDirectory=web");

/// A unit is its list, its name and its lines. A line is in `[Unit]` if its key belongs there.
fn node(units: &[(&str, &str, &str)]) -> Value {
    let mut node = json!({
        "name": "node", "roles": { "work": { "replicas": 2 } }, "units": { "work": [] },
        "mainUnits": [], "sharedUnits": [], "definitions": { "units": {} },
    });
    for &(list, name, lines) in units {
        let (stem, kind) = name.split_once('.').unwrap_or((name, "service"));
        let section = kind[..1].to_uppercase() + &kind[1..];
        let mut text = format!("[{section}]\nExecStart=/bin/program\n");
        let mut scripts = Vec::new();
        for line in lines.split("; ") {
            let is_common = ["After", "Binds", "Requi", "Wants", "Condition"]
                .iter()
                .any(|key| line.starts_with(key));
            match line.strip_prefix("script=") {
                Some(script) => scripts.push(script),
                None => {
                    text += &format!("[{}]\n{line}\n", if is_common { "Unit" } else { &section })
                }
            }
        }
        node["definitions"]["units"][format!("{stem}.{kind}")] =
            json!({ "text": text, "scripts": scripts });
        let list = match list {
            "" => continue,
            "work" => &mut node["units"]["work"],
            other => &mut node[format!("{other}Units")],
        };
        list.as_array_mut().unwrap().push(name.into());
        node["systemdServices"][name] = json!({ "enable": true });
    }
    node
}

/// What a case leaves out is empty.
fn evaluated(mut json: Value) -> Node {
    let over = |defaults: Value, given: &Value| -> Value {
        let given = given.as_object().unwrap().clone();
        defaults
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .chain(given)
            .collect()
    };
    let unit = json!({
        "masked": false, "aliases": [], "wantedBy": [], "requiredBy": [], "upheldBy": [], "configuration": [],
        "sharesConfiguration": false, "addressOptions": [], "packagesOnPath": [], "derivations": [],
    });
    for given in json["definitions"]["units"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        *given = over(unit.clone(), given);
    }
    let definitions = over(
        json!({ "packages": [], "upstream": [] }),
        &json["definitions"],
    );
    let evaluation = Evaluation {
        definitions: serde_json::from_value(definitions).unwrap(),
        system: json.get("system").map(|_| System::default()),
        ..Evaluation::default()
    };
    let mut node: Node = serde_json::from_value(json).unwrap();
    node.evaluation = Some(evaluation);
    node.assume_pods();
    node
}

/// Each finding must be the next of `expected`: its code, its subject, and words of its message.
#[track_caller]
fn assert_node(node: &Value, expected: &[&str]) {
    let node = evaluated(node.clone());
    let findings = check(&node);
    assert_eq!(findings.len(), expected.len(), "{findings:#?}");
    for (finding, expected) in findings.iter().zip(expected) {
        let words: Vec<_> = expected.split(' ').collect();
        assert_eq!(
            [&*finding.code.to_string(), &finding.subject],
            words[..2],
            "{finding:#?}"
        );
        assert!(
            words[2..].iter().all(|word| finding.message.contains(word)),
            "{finding:#?}"
        );
    }
}

#[track_caller]
fn assert_units(units: &[(&str, &str, &str)], expected: &[&str]) {
    assert_node(&node(units), expected);
}

#[test]
fn a_binding_fails_only_where_the_other_unit_is_skipped() {
    let found = ["hard-dependency-across-pods job `web`"];
    assert_units(&[WEB, ("work", "job", "BindsTo=web.service")], &found);
    assert_units(&[WEB, ("shared", "job", "Requisite=web.service")], &found);
    assert_units(
        &[
            WEB,
            ("", "web.socket", ""),
            ("work", "job", "BindsTo=web.socket"),
        ],
        &found,
    );
    assert_units(
        &[
            WEB,
            ("", "app.target", "BindsTo=web.service"),
            ("work", "job", "BindsTo=app.target"),
        ],
        &found,
    );
    assert_units(
        &[
            WEB,
            ("work", "job", "Requires=web.service; After=web.service"),
        ],
        &[],
    );
    assert_units(&[WEB, ("main", "job", "BindsTo=web.service")], &[]);
    assert_units(
        &[
            ("shared", "web", ""),
            ("work", "job", "BindsTo=web.service dbus.service"),
        ],
        &[],
    );
}

#[test]
fn a_path_of_another_pod_is_found_however_it_is_written() {
    for line in [
        "Environment=API=/run/web/api.sock",
        "Environment=API=unix:///var/run/web/api.sock",
        "Environment=API=http://unix:/run/web/api.sock",
        "Environment=API=pg://localhost/a?host=%%2Frun%%2Fweb%%2Fapi.sock",
        "ExecStart=/bin/job --socket=%t/web/api.sock",
        "ExecStart=/bin/sh -c 'nc -U /run/web/api.sock'",
        "EnvironmentFile=-/run/web/api.sock",
        "LoadCredential=api:/run/web/api.sock",
        "BindPaths=/run/web/api.sock:/api",
        "script=key=\"$(cat /run/web/api.sock)\"",
    ] {
        assert_units(
            &[WEB, ("work", "job", line)],
            &["shared-local-path job /run/web/api.sock `web`"],
        );
        assert_units(&[("shared", "web", WEB.2), ("work", "job", line)], &[]);
    }
    for line in [
        "Environment=A=/run/website",
        "Environment=A=https://example.org/run/web",
        "BindPaths=/srv/a:/run/web",
        "ConditionPathExists=!/run/web/lock",
        "script=# /run/web",
        "RuntimeDirectory=web; Environment=A=/run/web/a",
    ] {
        assert_units(&[WEB, ("work", "job", line)], &[]);
    }
}

#[test]
fn who_writes_a_file_provides_it_and_not_who_has_its_directory() {
    let init = "Type=oneshot; RuntimeDirectory=app; script=cat >/run/app/env <<EOF";
    let job = (
        "work",
        "job",
        "RuntimeDirectory=app; EnvironmentFile=/run/app/env",
    );
    assert_units(
        &[("main", "init", init), job],
        &["shared-local-path job /run/app/env `init`"],
    );
    assert_units(&[("shared", "init", init), job], &[]);
}

#[test]
fn a_socket_unit_provides_for_its_service() {
    let socket = (
        "",
        "web.socket",
        "ListenStream=/run/a.sock; ListenStream=127.0.0.1:81",
    );
    assert_units(
        &[
            WEB,
            socket,
            (
                "work",
                "job",
                "Environment=A=/run/a.sock B=http://localhost:81",
            ),
        ],
        &[
            "shared-local-path job /run/a.sock `web`",
            "loopback-across-pods job :81 `web`",
        ],
    );
}

#[test]
fn a_loopback_port_of_another_pod_is_found_on_both_sides() {
    let clients = [
        "Environment=API_URL=http://user:pw@localhost:8080/v1",
        "Environment=API_HOST=127.0.0.1 API_PORT=8080",
        "ExecStart=/bin/job --upstream [::1]:8080",
        "ExecStart=/bin/job --server 127.0.0.1:8080",
        "Type=oneshot; ExecStart=/bin/job --host localhost --port 8080",
        "script=curl -s \"http://127.0.0.1:8080/$path\" | tee",
    ];
    let servers = [
        "Environment=PORT=8080",
        "Environment=WEB_HOST=::1 WEB_PORT=8080",
        "Environment=LISTEN_ADDR=:8080",
        "ExecStart=/bin/web --bind tcp://0.0.0.0:8080",
        "ExecStart=/bin/web -p 8080",
        "ExecStart=/bin/python -m http.server 8080",
    ];
    for (client, server) in clients
        .iter()
        .flat_map(|client| servers.map(|server| (client, server)))
    {
        assert_units(
            &[("main", "web", server), ("work", "job", client)],
            &["loopback-across-pods job :8080 `web`"],
        );
        assert_units(&[("work", "web", server), ("work", "job", client)], &[]);
    }
    for line in [
        "Environment=API_URL=http://node:8080",
        "Environment=API_URL=http://localhost:8081",
        "Environment=PUBLIC_URL=http://localhost:8080",
        "Environment=HOST=127.0.0.1 PORT=8080",
    ] {
        assert_units(&[WEB, ("work", "job", line)], &[]);
    }
}

#[test]
fn a_declared_port_tells_which_pod_serves() {
    let mut node = node(&[
        ("main", "proxy", "Environment=TO=http://localhost:81"),
        ("work", "job", ""),
    ]);
    assert_node(&node, &[]);
    node["roles"]["work"]["ports"] = json!({ "http": { "port": 81 } });
    assert_node(&node, &["loopback-across-pods proxy :81 `work`"]);
}

#[test]
fn a_known_server_needs_no_port_and_a_dependency_on_it_is_a_hint() {
    let job = |line| {
        [
            POSTGRES,
            ("", "db.target", "Requires=postgresql.service"),
            ("work", "job", line),
        ]
    };
    assert_units(
        &job("Environment=PGHOST=localhost"),
        &["loopback-across-pods job :5432"],
    );
    assert_units(
        &job("Environment=URL=postgres://a@127.0.0.1/a"),
        &["loopback-across-pods job :5432"],
    );
    assert_units(
        &job("Requires=db.target"),
        &["shared-local-path job probably /run/postgresql"],
    );
    assert_units(&job("Requires=db.target; Environment=DB_HOST=node"), &[]);
    for cache in [
        "Environment=PORT=6379",
        "ExecStart=/bin/redis-server --port 6379",
    ] {
        assert_units(
            &[
                ("main", "cache", cache),
                ("work", "job", "Environment=A=redis://localhost"),
            ],
            &["loopback-across-pods job `cache`"],
        );
    }
    let mut open = node(&job("Requires=db.target"));
    open["definitions"]["units"]["postgresql.service"]["configuration"] =
        json!([["listen_addresses", "*"]]);
    assert_node(&open, &[]);
}

#[test]
fn a_part_of_an_application_that_lacks_the_others_database_variable_gives_no_hint() {
    let web = ("main", "app-web", "Environment=DB_HOST=/run/postgresql");
    assert_units(
        &[
            POSTGRES,
            web,
            (
                "work",
                "app-ml",
                "After=postgresql.service; Environment=MODEL=a",
            ),
        ],
        &[],
    );
    assert_units(
        &[
            POSTGRES,
            web,
            ("work", "app-ml", "After=postgresql.service"),
        ],
        &["shared-local-path app-ml"],
    );
}

#[test]
fn one_file_of_another_pod_does_not_hide_the_state_beside_it() {
    let keys = ("main", "keys", "Type=oneshot; script=touch /var/lib/a/key");
    let job = (
        "work",
        "job",
        "WorkingDirectory=/var/lib/a; LoadCredential=key:/var/lib/a/key",
    );
    assert_units(
        &[keys, job],
        &[
            "shared-local-path job /var/lib/a/key",
            "state-in-role job /var/lib/a",
        ],
    );
}

#[test]
fn a_step_that_prepares_each_pod_uses_only_what_it_waits_for() {
    let lines = "Type=oneshot; Environment=DB_HOST=/run/postgresql";
    assert_units(&[POSTGRES, ("shared", "init", lines)], &[]);
    let waiting = format!("{lines}; After=postgresql.service");
    assert_units(
        &[POSTGRES, ("shared", "init", &waiting)],
        &["shared-local-path init"],
    );
}

#[test]
fn state_is_reported_wherever_a_pod_has_no_volume() {
    for line in [
        "StateDirectory=app/a app/b",
        "WorkingDirectory=/var/lib/private/app",
        "Environment=DATA=%S/app/a",
    ] {
        assert_units(
            &[("work", "job", line)],
            &["state-in-role job /var/lib/app"],
        );
        assert_units(
            &[("shared", "job", line)],
            &["state-in-role job /var/lib/app"],
        );
        assert_units(&[("main", "job", line)], &[]);
    }
    assert_units(
        &[(
            "work",
            "job",
            "CacheDirectory=app; StateDirectory=a; StateDirectory=",
        )],
        &[],
    );
    assert_units(
        &[
            ("main", "web", "StateDirectory=web"),
            ("work", "job", "Environment=A=/var/lib/web/a"),
        ],
        &["shared-local-path job /var/lib/web/a"],
    );
}

#[test]
fn work_that_must_happen_once_is_reported_in_several_pods() {
    let timer = ("", "nightly.timer", "Unit=job.service");
    for (line, trigger, why) in [
        ("", Some(timer), "timer"),
        ("ExecStartPre=/bin/rails db:migrate", None, "migrates"),
        ("script=/nix/store/a-lego/bin/lego run", None, "certificate"),
    ] {
        let units = |list| {
            [(list, "job", line)]
                .into_iter()
                .chain(trigger)
                .collect::<Vec<_>>()
        };
        let found = format!("replicated-timer job {why}");
        assert_units(&units("work"), &[&found]);
        assert_units(&units("shared"), &[&found]);
        assert_units(&units("main"), &[]);
        let mut single = node(&units("work"));
        single["roles"]["work"]["replicas"] = 1.into();
        assert_node(&single, &[]);
    }
    assert_units(
        &[(
            "work",
            "job",
            "ExecStart=/bin/job --skip-migrations; script=echo migrate",
        )],
        &[],
    );
}

#[test]
fn a_trigger_needs_the_gate_of_its_service() {
    let gate = "ConditionEnvironment=POD_ROLE=main";
    assert_units(&[("main", "web", gate), ("", "web.socket", gate)], &[]);
    assert_units(
        &[("main", "web", gate), ("", "web.socket", "")],
        &["hard-dependency-across-pods web web.socket"],
    );
    assert_units(
        &[("main", "web", gate), ("", "a.timer", "Unit=web.service")],
        &["replicated-timer web a.timer"],
    );
}

#[test]
fn a_unit_with_no_command_is_a_phantom_unless_something_may_ship_it() {
    let with = |name: &str, packages: &[&str]| {
        let mut node = node(&[
            ("main", "nginx", ""),
            ("main", name, "ExecStart=; Restart=always"),
        ]);
        node["definitions"]["packages"] = json!(packages);
        node["definitions"]["upstream"] = json!(["generated.service"]);
        node["method"] = "machine".into();
        let findings = check(&evaluated(node));
        findings
            .iter()
            .map(|finding| finding.severity)
            .collect::<Vec<_>>()
    };
    assert_eq!(with("ngnix", &[]), [Severity::Error]);
    assert_eq!(with("unrelated", &[]), [Severity::Error]);
    assert_eq!(with("ngnix", &["tailscale"]), [Severity::Warning]);
    assert_eq!(with("tailscaled", &["tailscale"]), []);
    assert_eq!(with("systemd-hwdb-update", &[]), []);
    assert_eq!(with("generated", &[]), []);
}

#[test]
fn one_machine_has_nothing_that_crosses() {
    let mut node = node(&[
        WEB,
        ("work", "job", "BindsTo=web.service; StateDirectory=a"),
    ]);
    node["method"] = "machine".into();
    node["acknowledged"] = json!([{ "code": "state-in-role", "unit": "job", "reason": "r" }]);
    assert_node(&node, &[]);
}

#[test]
fn an_entry_acknowledges_exactly_one_warning() {
    let with = |lines, code, about: Option<&str>| {
        let mut node = node(&[WEB, ("work", "job", lines)]);
        node["acknowledged"] =
            json!([{ "code": code, "unit": "job", "about": about, "reason": "r" }]);
        node
    };
    let (state, two) = ("state-in-role", "StateDirectory=a b");
    assert_node(&with("StateDirectory=a", state, None), &[]);
    assert_node(
        &with(two, state, Some("/var/lib/a")),
        &["state-in-role job /var/lib/b"],
    );
    assert_node(
        &with(two, state, None),
        &[
            "state-in-role job",
            "state-in-role job",
            "unused-acknowledgement job 2",
        ],
    );
    assert_node(&with("", state, None), &["unused-acknowledgement job no"]);
    assert_node(
        &with(
            "Environment=A=localhost:8080",
            "loopback-across-pods",
            Some("8080"),
        ),
        &[],
    );
    assert_node(
        &with("BindsTo=web.service", "hard-dependency-across-pods", None),
        &[
            "hard-dependency-across-pods job",
            "unused-acknowledgement job error",
        ],
    );
}

/// The paths of the volumes that the helps ask for, where a unit of the role has these lines.
fn volumes_for(lines: &str) -> Vec<String> {
    let mut node = node(&[("work", "job", lines)]);
    node["system"] = json!({});
    let findings = check(&evaluated(node));
    assert!(findings.iter().any(|it| it.severity == Severity::Error));
    let path = |remedy| match remedy {
        Remedy::Volume { path, .. } => Some(path),
        _ => None,
    };
    let remedies = findings.into_iter().flat_map(|it| it.remedies);
    remedies.filter_map(path).collect()
}

#[test]
fn a_path_with_a_space_is_read_whole() {
    for line in [
        r#"ReadWritePaths="/mnt/My Files""#,
        r"ReadWritePaths=-/mnt/My\ Files",
        "RequiresMountsFor='/mnt/My Files'",
        "WorkingDirectory=/mnt/My Files",
        r#"Environment="DATA_DIR=/mnt/My Files""#,
        r"ExecStart=/bin/job --data-dir /mnt/My\x20Files",
        r#"ExecStart=/bin/job "--data-dir=/mnt/My Files""#,
        r#"script=mkdir -p "/mnt/My Files""#,
        r"script=touch /mnt/My\ Files/note",
    ] {
        assert_eq!(volumes_for(line), ["/mnt/My Files"], "{line}");
    }
    assert_eq!(
        volumes_for(r#"StateDirectory="My App""#),
        ["/var/lib/My App"]
    );
    assert_eq!(
        volumes_for(r#"Environment="DATA_DIRS=/a /b""#),
        ["/a", "/b"]
    );
}

#[test]
fn no_help_mounts_a_volume_on_a_file() {
    for line in [
        "script=openssl rand -hex 32 > /srv/wiki/secret",
        "script=ssh-keygen -f /srv/wiki/key",
        "Environment=DATABASE=/srv/wiki/pages.db",
        "ReadOnlyPaths=/srv/wiki/robots.txt",
    ] {
        assert_eq!(volumes_for(line), ["/srv/wiki"], "{line}");
    }
    for line in ["script=touch /var/lib/seen", "script=touch /seen"] {
        assert_eq!(volumes_for(line), [""; 0], "{line}");
    }
}

#[test]
fn what_loses_data_or_a_connection_is_an_error_that_its_entry_lifts() {
    let lines = "StateDirectory=a; EnvironmentFile=/etc/a; ReadWritePaths=/srv/a; ExecStartPre=/bin/a migrate; Environment=A=/run/web/a C=localhost:8080";
    let mut node = node(&[WEB, ("work", "job", lines)]);
    node["system"] = json!({});
    let mut entries = Vec::new();
    for finding in check(&evaluated(node.clone())) {
        assert_eq!(finding.severity, Severity::Error, "{finding:#?}");
        let code = finding.code;
        assert!(
            finding
                .help
                .contains(&format!("code = \"{code}\"; unit = \"job\";"))
        );
        entries.push(json!({ "code": code, "unit": "job", "about": finding.about, "reason": "r" }));
    }
    assert_eq!(entries.len(), 6, "{entries:#?}");
    node["acknowledged"] = entries.into();
    assert_node(&node, &[]);
}
