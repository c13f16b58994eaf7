use serde_json::{Value, json};

use super::native_pod::native;
use super::{find, openbao, plan, pod};
use crate::plan::Plan;

/// The pods are those that `nix/model` makes of the role.
fn with_role(role: Value) -> Plan<'static> {
    let mut app = native("app", "restricted");
    for (name, secret) in role["secrets"].as_object().into_iter().flatten() {
        let restarted = if secret["restart"] == true {
            vec!["app.service"]
        } else {
            vec![]
        };
        app["files"]["secrets"].as_array_mut().unwrap().push(json!({
            "path": format!("/run/secrets/{name}"), "owner": "root", "group": "root", "mode": 0o444,
            "content": { "openBao": name }, "restartUnits": restarted,
        }));
    }
    app["native"]["files"] = app["files"].clone();
    if role["companion"] == true {
        app["native"]["units"]["app-companion.service"] =
            app["native"]["units"]["app.service"].clone();
    }
    let mut booted = native("main", "restricted");
    booted["native"] = Value::Null;
    plan(json!({
        "roles": { "app": role, "worker": { "peers": { "port": 7946 } } },
        "pods": { "main": booted, "worker": booted, "app": app },
        "k8s": { "openbao": {
            "address": "https://bao.example.org",
            "nodePolicy": { "kv/data/shop": ["read"] },
        } },
    }))
}

fn with_everything() -> Plan<'static> {
    let certificate = json!({
        "path": "/pki/issue/internal",
        "parameters": { "common_name": "shop-app\n" },
        "template": "a",
    });
    with_role(json!({
        "service": "app",
        "companion": true,
        "ports": { "dns": { "port": 53, "protocol": "UDP" }, "http": { "port": 8080 } },
        "peers": { "port": "http" },
        "secrets": { "a": { "path": "kv/data/a", "field": "a", "restart": true }, "b": certificate },
    }))
}

fn containers(pod: &Value) -> Vec<&Value> {
    let lists = [&pod["initContainers"], &pod["containers"]];
    let lists = lists.into_iter().filter_map(Value::as_array);
    lists.flatten().collect()
}

/// The containers that mount a volume. A `+` marks those that can write to it.
pub fn users(pod: &Value, volume: &str) -> Vec<String> {
    let user = |container: &Value| {
        let mounts = container["volumeMounts"].as_array()?;
        let mount = mounts.iter().find(|mount| mount["name"] == volume)?;
        let mark = if mount["readOnly"] == true { "" } else { "+" };
        Some(format!("{}{mark}", container["name"].as_str()?))
    };
    containers(pod).into_iter().filter_map(user).collect()
}

#[test]
fn only_sidecars_hold_tokens_or_write_secrets() {
    let pod = pod(&with_everything(), "shop-app");
    assert_eq!(users(&pod, "identity"), ["openbao"]);
    assert_eq!(users(&pod, "openbao"), ["openbao+"]);
    assert_eq!(users(&pod, "kubernetes"), ["restarts", "peers", "handover"]);
    assert_eq!(users(&pod, "secrets"), ["openbao+", "secret-files"]);
    assert_eq!(
        users(&pod, "peers"),
        ["peers+", "app", "app-companion", "secret-files"]
    );
    assert_eq!(pod["automountServiceAccountToken"], false);
    assert!(pod["shareProcessNamespace"].is_null());
}

#[test]
fn every_container_is_restricted() {
    let pod = pod(&with_everything(), "shop-app");
    for container in containers(&pod) {
        let security = &container["securityContext"];
        assert_eq!(security["allowPrivilegeEscalation"], false);
        assert_eq!(security["capabilities"], json!({ "drop": ["ALL"] }));
        assert_eq!(security["runAsNonRoot"], true);
        assert_eq!(security["seccompProfile"]["type"], "RuntimeDefault");
    }
    let sysctl = &pod["securityContext"]["sysctls"][0];
    assert_eq!(sysctl["name"], "net.ipv4.ip_unprivileged_port_start");
}

#[test]
fn a_plain_service_has_no_sidecar_and_no_identity() {
    let plan = with_role(json!({ "service": "app" }));
    let pod = pod(&plan, "shop-app");
    let names: Vec<_> = containers(&pod).iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["syslog", "app", "handover"]);
    assert_eq!(users(&pod, "kubernetes"), ["handover"]);
    assert!(users(&pod, "identity").is_empty());
    assert_eq!(find(&plan, "Lease", "shop-app-restart"), None);
    assert!(!openbao::files(&plan)["openbao/load.sh"].contains("shop-app"));
}

#[test]
fn a_role_of_the_nodes_image_has_peers_too() {
    let pod = pod(&with_everything(), "shop-worker");
    assert_eq!(users(&pod, "peers"), ["peers+", "node"]);
    assert_eq!(users(&pod, "kubernetes"), ["peers", "handover"]);
}

#[test]
fn grants_only_what_the_sidecars_use() {
    let plan = with_everything();
    let rules = |name| find(&plan, "Role", name).unwrap()["rules"].take();
    let pods = json!({ "apiGroups": [""], "resources": ["pods"], "verbs": ["list"] });
    assert_eq!(rules("shop-app.peers"), json!([pods]));
    let lease = json!({
        "apiGroups": ["coordination.k8s.io"],
        "resources": ["leases"],
        "resourceNames": ["shop-app-restart"],
        "verbs": ["create", "get", "update"],
    });
    assert_eq!(rules("shop-app.restarts"), json!([lease]));
}

#[test]
fn each_identity_gets_only_its_own_paths() {
    let files = openbao::files(&with_everything());
    let read = |name| -> Value {
        serde_json::from_str(&files[&format!("openbao/default.{name}.json")]).unwrap()
    };
    let own_paths = |name| {
        let mut paths = read(name)["path"].as_object().unwrap().clone();
        paths
            .retain(|path, _| !path.starts_with("auth/token/") && !path.starts_with("sys/leases/"));
        Value::from(paths)
    };
    let only_read = json!({ "capabilities": ["read"] });
    let issue = json!({
        "capabilities": ["update"],
        "allowed_parameters": { "common_name": ["shop-app"] },
    });
    assert_eq!(
        own_paths("shop-app.policy"),
        json!({ "kv/data/a": only_read, "pki/issue/internal": issue })
    );
    assert_eq!(
        own_paths("shop.policy"),
        json!({ "kv/data/shop": only_read })
    );
    let accounts = |name| read(name)["bound_service_account_names"].take();
    assert_eq!(accounts("shop-app.role"), json!(["shop-app"]));
    assert_eq!(accounts("shop.role"), json!(["shop", "shop-worker"]));
}
