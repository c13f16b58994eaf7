//! What NixOS's evaluation makes of a native pod.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pod_spec::NativePod;
use pod_spec::native::Layout;
use serde_json::{Value, json};

use crate::support::common::{ROOT, assert_has, nix_eval, pod_roles};
use crate::support::images::{PROGRAM, shell};

static NODE: LazyLock<Value> =
    LazyLock::new(|| nix_eval("import ./tests/data/native").exits(0).json());

fn pod(name: &str) -> NativePod {
    serde_json::from_value(NODE["pods"][name]["document"].clone()).unwrap()
}

fn file(pod: &str, path: &str) -> &'static Value {
    &NODE["pods"][pod]["files"][path]
}

fn text(pod: &str, path: &str) -> &'static str {
    file(pod, path)["text"].as_str().unwrap()
}

#[test]
#[ignore = "nixos tier"]
fn a_pod_has_its_own_units_with_their_triggers_and_targets() {
    let units = |name| pod(name).units.into_keys().collect::<Vec<_>>().join(" ");
    assert_eq!(
        units("main"),
        "postgresql-setup.service postgresql.service postgresql.target redis-jobs.service"
    );
    assert_eq!(
        units("worker"),
        "queue@.service sweep.service sweep.timer work.target worker.service"
    );
    let worker = Layout::of(&pod("worker"));
    assert!(worker.graph.starts_at_boot("queue@mail.service"));
    assert!(worker.graph.starts_at_boot("worker.service"));
    assert!(!worker.graph.starts_at_boot("sweep.service"));
}

#[test]
#[ignore = "nixos tier"]
fn the_stock_modules_need_neither_root_nor_systemd() {
    for name in ["main", "web", "worker"] {
        let layout = Layout::of(&pod(name));
        assert_eq!(layout.problems, []);
        for container in &layout.containers {
            assert_eq!(container.needs_root, None, "{}", container.name);
        }
        let image = NODE["pods"][name].to_string();
        for part in ["-systemd-2", "-linux-6", "-system-path", "-nixos-system-"] {
            assert!(!image.contains(part), "{name} has {part}");
        }
        assert_has(&image, "-coreutils-");
        assert_eq!(file(name, "/bin/systemctl")["symlink"], "pod-init");
    }
}

#[test]
#[ignore = "nixos tier"]
fn a_unit_gets_what_the_manager_would_give_it() {
    let worker = pod("worker");
    let unit = &worker.units["worker.service"].text;
    assert_has(unit, "Environment=\"LANG=nl_NL.UTF-8\"\n");
    assert_has(unit, "LimitNOFILE=4096\n");
    assert_has(
        &worker.units["queue@.service"].text,
        "ExecStart=/bin/systemctl is-active %i\n",
    );
    let link = "L+ /run/current-system/systemd/bin/systemctl - - - - /bin/pod-init";
    assert_eq!(
        worker.tmpfiles,
        ["d /var/cache/spool 0750 worker shop", link]
    );
}

#[test]
#[ignore = "nixos tier"]
fn ids_are_static_or_a_hash_of_the_name_and_equal_in_all_pods() {
    let (main, worker) = (pod("main"), pod("worker"));
    assert_eq!(main.users["postgres"].uid, 71);
    // Volumes hold files with these numbers, so no release may change them.
    assert_eq!(worker.users["worker"].uid, 44682);
    assert_eq!(worker.groups["shop"], 38407);
    for (name, user) in &worker.users {
        assert!(main.users.get(name).is_none_or(|it| it.uid == user.uid));
    }
    assert!(!worker.users.contains_key("postgres"));
    assert!(!text("main", "/etc/os-release").contains("BUILD_ID"));
    assert!(worker.users.contains_key("sweep") && !main.users.contains_key("sweep"));
    assert_has(
        text("worker", "/etc/passwd"),
        "worker:x:44682:38407::/var/cache/worker:",
    );
    let reports = format!("reports:x:{}:worker\n", worker.groups["reports"]);
    assert_has(text("worker", "/etc/group"), &reports);
    assert_eq!(worker.users["worker"].home_mode.as_deref(), Some("700"));
    assert!(!main.users.contains_key("worker"));
}

#[test]
#[ignore = "nixos tier"]
fn a_pool_takes_along_the_scripts_that_the_web_server_has_it_run() {
    let unit = &pod("web").units["phpfpm-front.service"].text;
    assert_has(unit, "-site-front\nX-Site=/etc/front/tools\n");
    assert!(!unit.contains("site-back"), "{unit}");
}

#[test]
#[ignore = "nixos tier"]
fn a_pool_stays_root_only_for_a_step_that_its_user_could_not_take() {
    assert_has(
        &pod("web").units["phpfpm-front.service"].text,
        "\nUser=front\n",
    );
    for unit in NODE["poolsOfRoot"].as_array().unwrap() {
        assert!(!unit.as_str().unwrap().contains("\nUser="), "{unit}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_socket_of_a_pool_admits_the_web_server_and_no_other_pool() {
    let web = pod("web");
    let configuration = text("web", "/etc/phpfpm/front.conf");
    assert_has(configuration, "-phpfpm-front.conf\n");
    assert_has(
        configuration,
        "listen.owner = front\nlisten.group = phpfpm-front-socket\nlisten.mode = 0660\n",
    );
    let gid = web.groups["phpfpm-front-socket"];
    let members = format!("phpfpm-front-socket:x:{gid}:front,nginx\n");
    assert_has(text("web", "/etc/group"), &members);
    assert_has(
        &web.units["phpfpm-front.service"].text,
        " -y /etc/phpfpm/front.conf ",
    );
    let spared = "X /tmp/systemd-private-%b-nginx.service-*/tmp/nginx_*";
    assert_eq!(web.tmpfiles, [spared, "d /run/phpfpm 1777 - - -"]);
}

#[test]
#[ignore = "nixos tier"]
fn a_file_of_etc_is_in_the_pods_that_name_it_or_else_in_all() {
    assert_eq!(text("worker", "/etc/worker.conf"), "level = info");
    let key = file("worker", "/etc/worker.key");
    assert_eq!((&key["mode"], &key["uid"]), (&json!("0400"), &json!(44682)));
    assert_has(key["copy"].as_str().unwrap(), "-node.nix");
    assert!(file("main", "/etc/worker.conf").is_null());
    assert_has(
        &NODE["pods"]["main"]["absent"].to_string(),
        "/etc/worker.conf",
    );
    for name in ["main", "web", "worker"] {
        for path in [
            "/etc/unnamed.conf",
            "/etc/localtime",
            "/etc/ssl/certs/ca-certificates.crt",
        ] {
            assert!(file(name, path).is_object(), "{name} lacks {path}");
        }
        assert!(file(name, "/etc/profile").is_null());
    }
}

#[test]
#[ignore = "nixos tier"]
fn a_change_to_the_worker_changes_only_its_image() {
    let has_changed = |name: &str| NODE["tags"][name] != NODE["changedTags"][name];
    assert_eq!(
        ["main", "web", "worker"].map(has_changed),
        [false, false, true]
    );
}

#[test]
#[ignore = "nixos tier"]
fn a_main_pod_needs_a_unit_and_its_claim_needs_state() {
    let claims = json!({
        "stock": { "main": true, "web": false, "worker": false },
        "rolesOnly": { "web": false, "worker": false },
        "stateless": { "main": false, "web": false, "worker": false },
        "withVolume": { "main": true, "web": false, "worker": false },
    });
    assert_eq!(NODE["claims"], claims);
}

#[test]
#[ignore = "nixos tier"]
fn what_a_native_pod_cannot_do_is_an_error_at_its_definition() {
    let node = "tests/data/native/refused.nix";
    let report = pod_roles(["check", "--format=json", node]).exits(1).json();
    let source = std::fs::read_to_string(format!("{ROOT}/{node}")).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let errors: BTreeSet<_> = findings
        .filter(|finding| finding["severity"] == "error")
        // A pod that boots systemd would lack these files too.
        .filter(|it| it["code"] != "state-off-volume" && it["code"] != "missing-file")
        .map(|finding| {
            let field = |name: &str| finding[name].as_str().unwrap();
            assert_has(field("help"), "pods.main.runtime = \"systemd\"");
            let line = finding["line"].as_u64().unwrap() as usize;
            let place = match field("file").ends_with(node) {
                true => source.lines().nth(line - 1).unwrap().split('=').next(),
                false => field("file").rsplit('/').next(),
            };
            (field("code"), field("subject"), place.unwrap().trim())
        })
        .collect();
    let (unsupported, level) = ("unsupported-setting", "fediversity.k8s.podSecurity");
    let expected = BTreeSet::from([
        ("needs-root", "activate-postBootCommands", level),
        ("needs-root", "activate-seed", level),
        ("needs-root", "redis-guarded", "redis.nix"),
        ("needs-root", "root", "root.script"),
        (unsupported, "/srv/share", "\"/srv/share\""),
        (unsupported, "bus", "bus"),
        (unsupported, "hashed", "users.groups.hashed"),
        (unsupported, "login", "serviceConfig.PAMName"),
        (unsupported, "profile", "profile"),
        (unsupported, "quoted", "quoted"),
        (unsupported, "sudo", "sudo"),
        (unsupported, "transient", "transient"),
    ]);
    assert_eq!(errors, expected);

    let image = format!(
        "(import ./nix/eval-node.nix {{ module = ./{node}; }}).config.system.build.podRoles.images.main.drvPath"
    );
    assert_has(&nix_eval(&image).exits(1).stderr, "[unsupported-setting]");
}

#[test]
#[ignore = "nixos tier"]
fn explain_tells_what_becomes_of_each_setting() {
    let table = pod_roles(["explain", "tests/data/native/node.nix"]).exits(0);
    let redis = table.stdout.split("\n\n");
    let redis = redis
        .into_iter()
        .find(|it| it.starts_with("main/redis-jobs: "));
    let redis = redis.unwrap().replace("\n    ", " ");
    for (key, label) in [
        ("StateDirectory", "kept"),
        ("ProtectSystem", "sandbox, enforced"),
        ("PrivateDevices", "sandbox, enforced by the container"),
        ("PrivateUsers", "sandbox, approximated"),
    ] {
        let mut lines = redis.lines().filter_map(|it| it.trim().split_once(": "));
        let found = lines.find(|(_, keys)| keys.split(' ').any(|it| it == key));
        assert_eq!(found.unwrap().0, label, "{key}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn the_builder_reads_shipped_units_and_refuses_a_pod_that_would_not_run() {
    let work = tempfile::tempdir().unwrap();
    let instantiate = format!(
        "nix-instantiate '{ROOT}/tests/data/native/images.nix' --argstr program '{PROGRAM}'"
    );
    let derivations = shell(work.path(), &instantiate).exits(0).stdout;
    let build = |name: &str| {
        let mut all = derivations.lines();
        let derivation = all
            .find(|it| it.ends_with(&format!("-{name}.drv")))
            .unwrap();
        // The program under test is linked to this machine's libraries.
        let libraries = "--extra-sandbox-paths '/lib /lib64? /usr/lib /usr/lib64?'";
        shell(
            work.path(),
            &format!("nix-build {derivation} -o {name} {libraries}"),
        )
    };
    for (name, reason) in [
        (
            "login",
            "[unsupported-setting]: the native pod `login` cannot keep `PAMName=`",
        ),
        (
            "prepared",
            "needs another user or group than the rest (its ExecStartPre=",
        ),
        ("unshipped", "[unsupported-setting]"),
        (
            "caller",
            "-call calls `journalctl`, which needs the daemons",
        ),
        (
            "borrower",
            "-borrow names /etc/owned.conf, which the image lacks",
        ),
    ] {
        let run = build(name);
        assert_ne!(run.status, 0, "{name}");
        assert_has(&run.stderr, reason);
    }
    build("neighbour").exits(0);
    build("shipped").exits(0);

    let unpack = "umoci raw unpack --rootless --image shipped:latest root; chmod -R u+w root
        test \"$(readlink root/nix/store/*-systemd-1/bin/systemctl)\" = /bin/pod-init
        cat root/pod-roles/shipped.json";
    let document = shell(work.path(), unpack).exits(0).json();
    let pod: NativePod = serde_json::from_value(document["kind"]["native"].clone()).unwrap();
    let layout = Layout::of(&pod);
    let container = layout.container("shipped").unwrap();
    assert_eq!(container.triggers, ["shipped.socket"]);
    assert_eq!(container.identity.user, "shipped");
    let variables = layout.service(container).environment.iter();
    let origins: Vec<_> = variables
        .filter(|it| it.0 == "FROM")
        .map(|it| &it.1)
        .collect();
    assert_eq!(
        origins,
        ["package", "early-drop-in", "node", "late-drop-in"]
    );
}

#[test]
#[ignore = "nixos tier"]
fn the_help_for_a_pam_service_switches_no_check_off() {
    let node = "tests/data/native/logins-without-root.nix";
    let report = pod_roles(["check", "--format=json", node]).exits(1).json();
    for service in ["dovecot2", "sshd"] {
        let message = format!("the PAM service `{service}` would admit nobody");
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding = findings.find(|it| it["message"].as_str().unwrap().contains(&message));
        let help = finding.unwrap()["help"].as_str().unwrap();
        assert_has(help, "keys or a password file of its own");
        assert!(!help.contains("security.pam"), "{help}");
    }
}
