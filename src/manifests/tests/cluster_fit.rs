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
    let resources = &pod(&plan, "shop-cpu")["containers"][0]["resources"];
    assert_eq!(resources["requests"]["cpu"], "100m");
}

#[test]
fn a_native_pod_requests_once_and_limits_each_unit() {
    let resources = |containers: Value| {
        let limits = json!({ "memory": "1Gi", "example.org/gpu": "1" });
        let main =
            json!({ "requests": { "cpu": "2" }, "limits": limits, "containers": containers });
        let plan = plan(json!({
            "pods": { "main": native("main", "baseline") },
            "k8s": { "resources": { "main": main } },
        }));
        [0, 1].map(|index| pod(&plan, "shop")["containers"][index]["resources"].take())
    };
    let [first, second] = resources(json!({}));
    assert_eq!(
        first,
        json!({ "requests": { "cpu": "2" }, "limits": { "memory": "1Gi", "example.org/gpu": "1" } })
    );
    assert_eq!(
        second,
        json!({ "requests": { "cpu": "0", "memory": "0" }, "limits": { "memory": "1Gi" } })
    );
    let [_, second] = resources(json!({ "app": { "limits": { "memory": "4Gi" } } }));
    assert_eq!(
        second,
        json!({ "requests": { "cpu": "0" }, "limits": { "memory": "4Gi" } })
    );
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
fn a_rollout_outlasts_the_start_of_the_sidecars_and_units() {
    let plan = plan(json!({
        "roles": { "worker": { "peers": { "port": 7946 } } },
        "pods": { "worker": native("worker", "restricted") },
    }));
    let deployment = find(&plan, "Deployment", "shop-worker").unwrap();
    // To pull and boot, for the sidecar `peers`, and for the unit with its time to spare.
    assert_eq!(
        deployment["spec"]["progressDeadlineSeconds"],
        1200 + 300 + (90 + 900)
    );
}
