use serde_json::{Value, json};

use super::{find, plan, pod};
use crate::plan::Plan;

/// The description of a native pod with a unit of the user `app`, and one of root.
pub fn native(name: &str, level: &str) -> Value {
    let unit = |settings: &str| {
        let text = format!("[Service]\nExecStart=/bin/app\n{settings}");
        let wanted = ["multi-user.target"];
        json!({ "text": text, "wantedBy": wanted, "requiredBy": [], "upheldBy": [], "aliases": [] })
    };
    let user = |uid: u32, group: &str| json!({ "uid": uid, "group": group, "extraGroups": [], "home": "/", "homeMode": null, "shell": "/bin/sh" });
    let mut units = json!({ "app.service": unit("User=app\nTimeoutStopSec=20") });
    if level == "baseline" {
        units["Set_up.service"] = unit("Type=oneshot\nTimeoutStopSec=10");
    }
    let files = json!({ "state": false, "volumes": [], "secrets": [] });
    let document = json!({
        "hostName": "shop",
        "level": level,
        "units": units,
        "users": { "root": user(0, "root"), "app": user(321, "app") },
        "groups": { "root": 0, "app": 322 },
        "tmpfiles": [],
        "shipped": {},
        "rotations": {},
        "hasSetuid": false,
        "files": files,
    });
    let links = pod_spec::Links::default();
    json!({ "imageOf": name, "links": links, "files": files, "secretFiles": [], "native": document, "withheld": {} })
}

fn with_worker(level: &str) -> Plan<'static> {
    plan(json!({
        "roles": { "worker": { "ports": { "http": { "port": 80 } } } },
        "pods": { "worker": native("worker", level) },
    }))
}

#[test]
fn each_unit_is_a_container_of_its_name_and_user() {
    let pod = pod(&with_worker("baseline"), "shop-worker");
    let [setup, app, _handover] = pod["containers"].as_array().unwrap().as_slice() else {
        panic!("{pod}")
    };
    assert_eq!(
        app["command"],
        json!(["/bin/pod-init", "unit", "run", "app"])
    );
    assert_eq!(app["image"], "localhost/shop-worker:tag");
    let mut security = json!({
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true,
        "runAsUser": 0,
        "runAsGroup": 0,
        "seccompProfile": { "type": "RuntimeDefault" },
    });
    assert_eq!(setup["name"], "set-up");
    assert_eq!(setup["securityContext"], security);
    security["runAsUser"] = json!(321);
    security["runAsGroup"] = json!(322);
    security["runAsNonRoot"] = json!(true);
    security["capabilities"] = json!({ "drop": ["ALL"] });
    assert_eq!(app["securityContext"], security);
    // 5 s to leave the Service, 20 s for the slowest unit, and 5 s to spare.
    assert_eq!(pod["terminationGracePeriodSeconds"], 30);
    assert_eq!(pod["automountServiceAccountToken"], false);
}

#[test]
fn a_node_whose_units_are_all_in_roles_has_no_main_pod_and_no_claim() {
    let plan = with_worker("restricted");
    assert_eq!(find(&plan, "Deployment", "shop"), None);
    assert_eq!(find(&plan, "PersistentVolumeClaim", "shop"), None);
    assert!(find(&plan, "NetworkPolicy", "shop").is_some());
}

#[test]
fn a_dynamic_user_that_we_added_does_not_make_a_volume_read_only() {
    let is_read_only = |settings: &str| {
        let mut worker = native("worker", "baseline");
        worker["native"]["units"]["app.service"]["text"] = json!(format!(
            "[Service]\nExecStart=/bin/app\nDynamicUser=yes\n{settings}"
        ));
        let volume = json!({ "name": "data", "path": "/data", "subPath": "data", "shared": false, "awaitsMain": false });
        worker["native"]["files"]["volumes"] = json!([volume]);
        let pod = pod(
            &plan(json!({ "roles": { "worker": {} }, "pods": { "worker": worker } })),
            "shop-worker",
        );
        let mut mounts = pod["containers"][1]["volumeMounts"]
            .as_array()
            .unwrap()
            .iter();
        mounts.find(|it| it["mountPath"] == "/data").unwrap()["readOnly"] == true
    };
    assert!(is_read_only(""));
    assert!(!is_read_only("X-OnlyAUser=true"));
    assert!(is_read_only("X-OnlyAUser=true\nProtectSystem=strict"));
}
