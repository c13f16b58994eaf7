use proptest::prelude::*;
use serde_json::{Value, json};

use super::native_pod::native;
use super::{plan, pod};
use crate::node::quantity;

/// A pod with a set-up step, a daemon that has these settings, and a database.
fn with_database(resources: Value, settings: &str) -> Value {
    let mut main = native("main", "baseline");
    let units = &mut main["native"]["units"];
    units["postgresql.service"] = units["app.service"].clone();
    units["app.service"]["text"] = json!(format!("[Service]\nExecStart=/bin/app\n{settings}"));
    let node = json!({ "pods": { "main": main }, "k8s": { "resources": { "main": resources } } });
    pod(&plan(node), "shop")
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    let lists = ["initContainers", "containers"].into_iter();
    lists.flat_map(|it| pod[it].as_array().unwrap())
}

fn of(pod: &Value, name: &str) -> Value {
    containers(pod).find(|it| it["name"] == name).unwrap()["resources"].clone()
}

fn amounts(cpu: &str, memory: &str) -> Value {
    json!({ "cpu": cpu, "memory": memory })
}

#[test]
fn the_amounts_are_the_pods_and_a_data_server_requests_most() {
    let limits = amounts("2", "4Gi");
    let whole = json!({ "requests": amounts("500m", "2Gi"), "limits": limits });
    let pod = with_database(whole.clone(), "");
    assert_eq!(pod["resources"], whole);
    for (name, cpu, memory) in [
        ("postgresql", "280m", "1168Mi"),
        ("app", "105m", "438Mi"),
        ("set-up", "35m", "146Mi"),
        ("syslog", "35m", "146Mi"),
    ] {
        assert_eq!(
            of(&pod, name),
            json!({ "requests": amounts(cpu, memory), "limits": limits })
        );
    }
}

#[test]
fn with_no_amounts_each_container_still_requests_some() {
    let pod = with_database(json!({}), "");
    assert_eq!(pod["resources"], json!(null));
    for (name, memory) in [
        ("postgresql", "256Mi"),
        ("app", "96Mi"),
        ("handover", "32Mi"),
    ] {
        assert_eq!(
            of(&pod, name),
            json!({ "requests": amounts("10m", memory) })
        );
    }
}

#[test]
fn the_limits_of_a_unit_hold_where_they_are_lower_than_those_of_the_pod() {
    let limits =
        |whole| of(&with_database(whole, "MemoryMax=1G\nCPUQuota=50%"), "app")["limits"].take();
    assert_eq!(limits(json!({})), amounts("500m", "1Gi"));
    assert_eq!(
        limits(json!({ "limits": amounts("2", "512Mi") })),
        amounts("500m", "512Mi")
    );
}

#[test]
fn a_device_goes_to_one_daemon() {
    let pod = with_database(json!({ "limits": { "example.org/gpu": "1" } }), "");
    assert_eq!(of(&pod, "app")["limits"], json!({ "example.org/gpu": "1" }));
    assert_eq!(pod.to_string().matches("gpu").count(), 1);
}

fn memory() -> impl Strategy<Value = Value> {
    let amount = || proptest::option::of(1..5000_u32);
    (amount(), amount()).prop_map(|(request, more)| {
        let text = |it: Option<u32>| it.map_or(json!({}), |it| json!({ "memory": format!("{it}Mi") }));
        json!({ "requests": text(request), "limits": text(more.map(|it| it + request.unwrap_or(0))) })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_amounts_meet_the_rules_of_the_api_server(mut whole in memory(), app in memory(), prepare in memory()) {
        whole["containers"] = json!({ "app": app, "prepare": prepare });
        let pod = with_database(whole, "MemoryMax=100M");
        let read = |it: &Value, kind: &str| it["resources"][kind]["memory"].as_str().and_then(quantity::parse);
        let (request, limit) = (read(&pod, "requests"), read(&pod, "limits"));
        let mut sum = 0.0;
        for container in containers(&pod) {
            let (own, most) = (read(container, "requests").unwrap(), read(container, "limits"));
            prop_assert!(own > 0.0 && most.is_none_or(|it| own <= it));
            prop_assert!(limit.is_none_or(|it| most.unwrap() <= it));
            prop_assert!(request.is_none_or(|it| own <= it));
            sum += if container["name"] == "prepare" { 0.0 } else { own };
        }
        prop_assert!(request.is_none_or(|it| sum <= it && limit.is_none_or(|most| it <= most)));
    }
}
