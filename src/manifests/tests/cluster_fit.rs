use serde_json::{Value, json};

use super::native_pod::native;
use super::{find, plan, pod};

#[test]
fn an_autoscaled_role_has_no_size_of_its_own() {
    let plan = plan(json!({
        "roles": { "cpu": { "replicas": 3 }, "keda": {}, "fixed": { "replicas": 3 } },
        "k8s": { "pods": {
            "cpu": { "autoscale": { "min": 2, "max": 9, "cpuPercent": 70 } },
            "keda": { "autoscale": "external" },
        } },
    }));
    let size = |name| find(&plan, "Deployment", name).unwrap()["spec"]["replicas"].take();
    assert_eq!(
        json!(["shop-cpu", "shop-keda", "shop-fixed"].map(size)),
        json!([null, null, 3])
    );
    let scaler = find(&plan, "HorizontalPodAutoscaler", "shop-cpu").unwrap()["spec"].take();
    assert_eq!([&scaler["minReplicas"], &scaler["maxReplicas"]], [2, 9]);
    assert_eq!(
        scaler["metrics"][0]["resource"]["target"]["averageUtilization"],
        70
    );
    assert_eq!(find(&plan, "HorizontalPodAutoscaler", "shop-keda"), None);
    let resources = &pod(&plan, "shop-cpu")["resources"];
    assert_eq!(resources["requests"]["cpu"], "100m");
}

#[test]
fn each_port_admits_its_own_sources() {
    let plan = plan(json!({ "k8s": { "served": {
        "sources": { "cidrs": ["0.0.0.0/0"] },
        "ports": {
            "db": { "port": 5432, "sources": {} },
            "http": { "port": 80 },
            "ssh": { "port": 22, "sources": { "cidrs": ["192.0.2.0/24"] } },
        },
    } } }));
    let at = |port: u16| json!([{ "port": port, "protocol": "TCP" }]);
    let office = json!([{ "ipBlock": { "cidr": "192.0.2.0/24" } }]);
    assert_eq!(
        find(&plan, "NetworkPolicy", "shop-main").unwrap()["spec"]["ingress"],
        json!([{ "ports": at(80) }, { "ports": at(22), "from": office }])
    );
}

#[test]
fn the_proxy_of_an_ingress_is_admitted_to_its_port() {
    let admitted = |sources: Value, gateway: Value| {
        let plan = plan(json!({ "k8s": {
            "served": { "ports": { "http": { "port": 80 } }, "sources": sources },
            "ingress": { "web": {
                "host": "example.org", "path": "/", "pod": "main", "port": "http",
                "gateway": gateway, "annotations": {},
            } },
        } }));
        let kind = if gateway.is_null() {
            "Ingress"
        } else {
            "HTTPRoute"
        };
        assert!(find(&plan, kind, "shop-web").is_some());
        let rule =
            find(&plan, "NetworkPolicy", "shop.ingress-web").unwrap()["spec"]["ingress"][0].take();
        assert_eq!(rule["ports"][0]["port"], 80);
        let name = |peer: &Value| {
            peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"].clone()
        };
        json!(
            rule["from"]
                .as_array()
                .map(|peers| peers.iter().map(name).collect::<Vec<_>>())
        )
    };
    let edge = || json!({ "namespaces": ["edge"] });
    assert_eq!(admitted(json!({}), json!(null)), json!(null));
    assert_eq!(admitted(edge(), json!(null)), json!(["edge"]));
    assert_eq!(
        admitted(edge(), json!("infra/public")),
        json!(["edge", "infra"])
    );
}

#[test]
fn a_role_lets_the_autoscaler_remove_its_host() {
    let pods =
        json!({ "main": native("main", "restricted"), "worker": native("worker", "restricted") });
    let plan = plan(json!({ "roles": { "worker": {} }, "pods": pods }));
    let listed = |name| {
        let key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
        let mut spec = find(&plan, "Deployment", name).unwrap()["spec"].take();
        assert_eq!(spec["progressDeadlineSeconds"], 3600);
        spec["template"]["metadata"]["annotations"][key].take()
    };
    assert_eq!(
        [listed("shop-worker"), listed("shop")],
        [json!("var,tmp"), json!(null)]
    );
}

#[test]
fn no_probe_of_a_native_pod_starts_a_process() {
    let with_health = |port: u16| {
        let plan = plan(json!({
            "roles": { "web": { "ports": { "http": { "port": 80 } } } },
            "pods": { "web": native("web", "restricted") },
            "k8s": { "pods": { "web": { "health": { "port": port, "path": "/status" } } } },
        }));
        let pod = pod(&plan, "shop-web");
        let asked = [0, 1].map(|it| pod["containers"][it]["readinessProbe"]["httpGet"].clone());
        json!([asked, pod["initContainers"][0]["command"][3]])
    };
    let get = |port: u16, path: &str| json!({ "port": port, "path": path });
    let of_unit = get(65000, "/ready/app");
    assert_eq!(
        with_health(80),
        json!([[of_unit, get(80, "/status")], null])
    );
    assert_eq!(
        with_health(8080),
        json!([
            [of_unit, get(65000, "/health")],
            "--health=http://localhost:8080/status"
        ])
    );
}

#[test]
fn egress_is_open_until_the_api_server_is_named() {
    let rules = |api_servers: Value| {
        let plan = plan(json!({ "k8s": {
            "egress": { "apiServers": api_servers },
            "external": { "postgresql": { "host": "pg.db.svc", "logins": {} } },
            "openbao": { "address": "https://[fd00::b]:8200" },
        } }));
        find(&plan, "NetworkPolicy", "shop.egress").map(|mut it| it["spec"]["egress"].take())
    };
    assert_eq!(rules(json!([])), None);
    let rules = rules(json!(["10.0.0.1:6443"])).unwrap();
    let summary = |rule: &Value| {
        let to = &rule["to"][0];
        let node = to["podSelector"]["matchLabels"].get("app.kubernetes.io/name");
        json!([
            rule["ports"][0]["port"],
            node.unwrap_or(&to["ipBlock"]["cidr"])
        ])
    };
    assert_eq!(
        Value::from_iter(rules.as_array().unwrap().iter().map(summary)),
        json!([
            [53, null],
            [5353, null],
            [null, "shop"],
            [5432, null],
            [6443, "10.0.0.1/32"],
            [8200, "fd00::b/128"]
        ])
    );
}

#[test]
fn each_exporter_has_a_monitor_for_its_own_pod() {
    let exporter = |port: u16| json!({ "metrics": { "port": port, "path": "/m" } });
    let plan = plan(json!({
        "roles": { "worker": {} },
        "units": { "worker": ["of_worker"] },
        "mainUnits": ["of-main"],
        "machineUnits": ["of-machine"],
        "facts": { "of-main": exporter(9187), "of_worker": exporter(9113), "of-machine": exporter(9100) },
        "k8s": { "podMonitor": { "enable": true, "namespaces": ["monitoring"] } },
    }));
    for (name, monitor, port) in [
        ("shop", "of-main", 9187),
        ("shop-worker", "of-worker", 9113),
    ] {
        let monitor = find(&plan, "PodMonitor", &format!("{name}.{monitor}")).unwrap();
        assert_eq!(
            monitor["spec"]["podMetricsEndpoints"],
            json!([{ "portNumber": port, "path": "/m" }])
        );
        assert_eq!(
            pod(&plan, name)["containers"][0]["ports"],
            json!([{ "containerPort": port, "protocol": "TCP" }])
        );
        let policy = find(&plan, "NetworkPolicy", &format!("{name}.monitor")).unwrap();
        assert_eq!(policy["spec"]["ingress"][0]["ports"][0]["port"], port);
    }
}
