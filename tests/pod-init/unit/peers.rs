//! The sidecar that lists the replicas.

use std::process::Command;

use crate::support::pod::api::Api;
use crate::support::pod::{Pod, Process, eventually};
use serde_json::{Value, json};

fn command(pod: &Pod, api: &Api, selector: &str, port: &str) -> Command {
    let volumes = [("--identity", "kubernetes"), ("--directory", "peers")];
    let mut command = pod.command("peers", &volumes);
    command.args(["--server", &api.url, "--namespace=social"]);
    command.args(["--selector", selector, "--port", port]);
    command
}

fn replica(name: &str, phase: &str, address: Option<&str>, port: u32) -> Value {
    let ports = json!([{ "containerPort": 80 }, { "name": "gossip", "containerPort": port }]);
    json!({
        "metadata": { "name": name },
        "spec": { "containers": [{}, { "ports": ports }] },
        "status": { "phase": phase, "podIP": address },
    })
}

#[test]
fn lists_one_address_of_each_pod_that_starts_or_runs() {
    let (pod, api) = (Pod::new("own"), Api::start());
    let mut dual = replica("dual", "Running", Some("fd00::2"), 1);
    dual["status"]["podIPs"] = json!([{ "ip": "fd00::2" }, { "ip": "10.0.0.2" }]);
    let mut terminating = replica("terminating", "Running", Some("10.0.0.3"), 1);
    terminating["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    api.state().pods = vec![
        dual,
        terminating,
        replica("own", "Pending", Some("10.0.0.10"), 1),
        replica("running", "Running", Some("10.0.0.9"), 1),
        replica("unscheduled", "Pending", None, 1),
        replica("succeeded", "Succeeded", Some("10.0.0.4"), 1),
        replica("failed", "Failed", Some("10.0.0.5"), 1),
        replica("garbled", "Running", Some("ten"), 1),
    ];
    let sidecar = Process::start(&mut command(&pod, &api, "app=chat", "7946"));
    pod.gets(
        "peers/seeds",
        "10.0.0.9:7946\n10.0.0.10:7946\n[fd00::2]:7946\n",
    );
    pod.gets("peers/self", "10.0.0.10:7946\n");
    sidecar.says("skipping the pod garbled");
    assert!(!sidecar.log().contains("unscheduled"));
}

#[test]
fn takes_a_named_port_from_each_pod() {
    let (pod, api) = (Pod::new("own"), Api::start());
    let mut portless = replica("portless", "Running", Some("10.0.0.3"), 1);
    portless["spec"]["containers"] = json!([{}]);
    api.state().pods = vec![
        replica("own", "Running", Some("10.0.0.1"), 7946),
        replica("older", "Running", Some("10.0.0.2"), 7000),
        portless,
        replica("huge", "Running", Some("10.0.0.4"), 65536),
    ];
    let sidecar = Process::start(&mut command(&pod, &api, "app=chat", "gossip"));
    pod.gets("peers/seeds", "10.0.0.1:7946\n10.0.0.2:7000\n");
    sidecar.says("skipping the pod portless: it has no port gossip");
    sidecar.says("skipping the pod huge: port 65536 is out of range");
}

#[test]
fn retries_an_empty_or_failed_listing_and_never_writes_it() {
    let (pod, api) = (Pod::new("own"), Api::start());
    let is_known = || {
        let mut probe = pod.command("exists", &[("--", "peers/seeds")]);
        probe.output().unwrap().status.success()
    };
    let sidecar = Process::start(&mut command(&pod, &api, "app=chat", "1"));
    sidecar.says("no replica has an address; trying again");
    assert!(!is_known());

    api.state().pods = vec![replica("own", "Running", Some("10.0.0.1"), 1)];
    pod.gets("peers/seeds", "10.0.0.1:1\n");
    assert!(is_known());
    api.state().pods.clear();
    eventually("an empty listing", || {
        sidecar.log().matches("no replica").count() == 2
    });
    api.state().token = "second token".into();
    sidecar.says("cannot list the pods");
    assert_eq!(pod.read("peers/seeds").unwrap(), "10.0.0.1:1\n");

    api.state().pods = vec![replica("new", "Pending", Some("10.0.0.2"), 1)];
    pod.write("kubernetes/token", "second token");
    pod.gets("peers/seeds", "10.0.0.2:1\n");
}

#[test]
fn refuses_a_blank_selector_or_port() {
    let (pod, api) = (Pod::new("own"), Api::start());
    for (selector, port) in [(" ", "1"), ("app=chat", "")] {
        let mut sidecar = Process::start(&mut command(&pod, &api, selector, port));
        assert_eq!(sidecar.exit_code(), Some(2));
        sidecar.says("it is blank");
    }
}
