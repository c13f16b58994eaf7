//! The images of service roles, as NixOS evaluates them.

use crate::support::common;
use std::sync::LazyLock;

use pod_spec::NativePod;
use pod_spec::native::{Layout, Level};
use serde_json::{Value, json};

static NODE: LazyLock<Value> = LazyLock::new(|| {
    let run = common::nix_eval("import ./tests/data/nodes/service-images.nix");
    run.exits(0).json()
});

fn document(image: &Value, pod: &str) -> Value {
    let path = format!("/pod-roles/{pod}.json");
    serde_json::from_str(image["files"][path]["text"].as_str().unwrap()).unwrap()
}

fn native(pod: &str) -> NativePod {
    serde_json::from_value(document(&NODE["images"][pod], pod)["kind"]["native"].take()).unwrap()
}

fn holds(image: &Value, package: &str) -> bool {
    image["roots"].to_string().contains(&format!("-{package}-"))
}

#[test]
#[ignore = "nixos tier"]
fn ghostunnel_gets_its_credentials_from_the_secrets() {
    let image = &NODE["images"]["tunnel"];
    let layout = Layout::of(&native("tunnel"));
    let unit = &layout.units["tunnel.service"];
    let argv = &unit.commands()[0];
    assert_eq!(argv[0], NODE["ghostunnel"]);
    assert_eq!(argv.last().unwrap(), "--key=${CREDENTIALS_DIRECTORY}/key");
    assert!(
        unit.values("LoadCredential")
            .contains(&"key:/run/secrets/tls.pem".into())
    );

    let secrets = document(image, "tunnel")["agents"]["openbao"].take();
    assert_eq!(secrets["authRole"], "web.social-tunnel");
    assert!(secrets["program"].as_str().unwrap().ends_with("/bin/bao"));
    for package in ["ghostunnel", "openbao", "pod-init", "nss-cacert"] {
        assert!(holds(image, package), "{package}: {}", image["roots"]);
    }
    assert!(!holds(image, "systemd"));
    assert!(!holds(&NODE["images"]["socket"], "openbao"), "no secrets");
}

#[test]
#[ignore = "nixos tier"]
fn an_image_has_the_files_and_variables_of_its_service() {
    let image = &NODE["images"]["app"];
    let layout = Layout::of(&native("app"));
    for name in ["app.service", "app-companion.service"] {
        let variables = layout.units[name].environment();
        assert_eq!(variables["DATA"], "/var/lib/app");
        assert_eq!(variables["LEVEL"], "image $(A) %n");
        assert!(variables["PATH"].starts_with("/tools/bin:"));
    }
    assert!(!NODE["unitOnNode"].as_str().unwrap().contains("image $(A)"));
    let [companion, service] = &layout.containers[..] else {
        panic!()
    };
    assert_eq!((&*service.name, &*companion.name), ("app", "app-companion"));
    assert_eq!(service.uid, companion.uid);
    assert_eq!(
        layout.units["app-companion.service"].commands(),
        [["/bin/companion"]]
    );
    assert_eq!(
        native("app").files.secrets[0].restart_units,
        ["app.service"]
    );
    let files = &image["files"];
    assert_eq!(
        files["/etc/system-services/app/app.toml"]["symlink"],
        NODE["appToml"]
    );
    assert_eq!(
        files["/etc/system-services/app/copy"]["symlink"],
        "/etc/hosts"
    );
    assert!(files["/etc/system-services/app/off"].is_null());
    assert_eq!(files["/bin/companion"]["symlink"], "/tools/provision");
}

#[test]
#[ignore = "nixos tier"]
fn each_role_is_a_restricted_pod_with_nothing_of_the_rest_of_the_node() {
    for (role, image) in NODE["images"].as_object().unwrap() {
        let pod = native(role);
        let layout = Layout::of(&pod);
        assert_eq!(pod.level, Level::Restricted);
        assert_eq!(layout.problems, [], "{role}");
        assert_ne!(layout.container(role).unwrap().uid, 0, "{role}");
        assert!(image["files"]["/etc/other.conf"].is_null(), "{role}");
        assert!(!pod.tmpfiles.concat().contains("other"), "{role}");
    }
    assert_eq!(native("command").files.volumes[0].name, "data");
    assert!(
        Layout::of(&native("nested"))
            .container("nested-worker")
            .is_some()
    );
}

#[test]
#[ignore = "nixos tier"]
fn refuses_only_the_wrong_secrets() {
    let expected = [
        ("app", "set `fediversity.k8s.openbao.address`"),
        ("secrets", "set `fediversity.k8s.openbao.address`"),
        (
            "secrets",
            "`glob` of the role `secrets` has a path that would be a pattern",
        ),
        (
            "secrets",
            "`key` of the role `secrets` has a parameter with",
        ),
        ("tunnel", "set `fediversity.k8s.openbao.address`"),
    ];
    let refusals = NODE["refusals"].as_array().unwrap();
    assert_eq!(refusals.len(), expected.len(), "{refusals:#?}");
    for (role, part) in expected {
        let mut refusals = refusals
            .iter()
            .map(|it| it.as_str().unwrap().replace('\n', " "));
        let is_it = |it: String| {
            it.starts_with("pod-roles [")
                && it.contains(&format!("role `{role}`"))
                && it.contains(part)
        };
        assert!(refusals.any(is_it), "{role}: {part}");
    }
}

#[test]
#[ignore = "nixos tier"]
fn prometheus_takes_the_scrape_configuration() {
    let job = json!({
        "job_name": "social-tunnel",
        "metrics_path": "/metrics",
        "names": ["_metrics._tcp.social-tunnel-metrics.web.svc.cluster.local"],
        "type": "SRV",
    });
    assert_eq!(NODE["scraped"], json!([job]));
}
