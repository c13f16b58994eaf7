//! The images of service roles, as NixOS evaluates them.

use crate::support::common;
use std::sync::LazyLock;

use serde_json::{Value, json};

static NODE: LazyLock<Value> = LazyLock::new(|| {
    let run = common::nix_eval("import ./tests/data/nodes/service-images.nix");
    run.exits(0).json()
});

fn document(image: &Value, pod: &str) -> Value {
    let path = format!("/pod-roles/{pod}.json");
    serde_json::from_str(image["files"][path]["text"].as_str().unwrap()).unwrap()
}

fn holds(image: &Value, package: &str) -> bool {
    image["roots"].to_string().contains(&format!("-{package}-"))
}

#[test]
#[ignore = "nixos tier"]
fn ghostunnel_gets_its_credentials_from_the_secrets() {
    let image = &NODE["images"]["tunnel"];
    let argv = document(image, "tunnel")["kind"]["service"]["argv"].take();
    let argv = argv.as_array().unwrap();
    assert_eq!(argv[0], NODE["ghostunnel"]);
    assert_eq!(
        argv.last().unwrap(),
        "--key=/run/credentials/tunnel.service/key"
    );
    let key = &image["files"]["/run/credentials/tunnel.service/key"];
    assert_eq!(key["symlink"], "/run/secrets/tls.pem");
    assert_eq!(image["config"]["User"], "65532:65532");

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
    let service = json!({
        "argv": ["/bin/app", "100% \"$HOME\""],
        "directories": ["/var/lib/app", "/var/lib/app/media"],
        "workingDirectory": "/var/lib/app",
    });
    let document = document(image, "app");
    assert_eq!(document["kind"]["service"], service);
    assert_eq!(
        document["agents"]["openbao"]["secrets"]["jwt"]["restart"],
        true
    );
    let variables = json!([
        "DATA=/var/lib/app",
        "LEVEL=image $(A) %n",
        "PATH=/tools/bin",
        "POD_ROLE=app",
        "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt",
        "STATE_DIRECTORY=/var/lib/app:/var/lib/app/media",
    ]);
    assert_eq!(image["config"]["Env"], variables);
    let files = &image["files"];
    assert_eq!(files["/etc/system-services/app/app.toml"]["text"], "a = 1");
    assert_eq!(
        files["/etc/system-services/app/copy"]["symlink"],
        "/etc/hosts"
    );
    assert!(files["/etc/system-services/app/off"].is_null());
    assert_eq!(files["/bin/companion"]["symlink"], "/tools/provision");
}

#[test]
#[ignore = "nixos tier"]
fn refuses_by_name_what_an_image_cannot_honour() {
    let settings = [
        "serviceConfig.AmbientCapabilities",
        "serviceConfig.EnvironmentFile",
        "serviceConfig.ExecStartPre",
        "serviceConfig.LoadCredential",
        "serviceConfig.Type",
        "environment.HOST",
        "unitConfig.ConditionPathExists",
    ];
    let settings = settings
        .map(|key| format!("systemd.service.{key}"))
        .join(", ");
    let expected = [
        ("app", "set `fediversity.k8s.openbao.address`"),
        ("command", "`: systemd.mainExecStart. "),
        ("nested", "`: services.worker. "),
        ("secrets", "set `fediversity.k8s.openbao.address`"),
        (
            "secrets",
            "`glob` of the role `secrets` has a path that would be a pattern",
        ),
        (
            "secrets",
            "`key` of the role `secrets` has a parameter with",
        ),
        ("settings", &format!("`: {settings}. ")),
        ("socket", "`: systemd.socket. "),
        ("specifier", "`: systemd.mainExecStart. "),
        ("timer", "`: systemd.service.startAt. "),
        ("tunnel", "set `fediversity.k8s.openbao.address`"),
        ("units", "`: systemd.services.setup. "),
        ("variable", "`: systemd.mainExecStart. "),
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
