//! The sidecar by which replicas take turns. These tests ask for a turn and end it as the keeper of
//! the secret files does. The suite `services` runs the two together.

use std::fs;
use std::thread::sleep;

use rustix::process::Signal;

use crate::support::pod::api::Api;
use crate::support::pod::{A_WHILE, Pod, eventually};

fn asking(name: &str) -> Pod {
    let pod = Pod::new(name);
    pod.write("supervisor/wanted", "");
    pod
}

fn has_turn(pod: &Pod) -> bool {
    pod.path("supervisor/granted").exists()
}

#[test]
fn replicas_get_the_turn_one_by_one_and_keep_it_until_they_are_back() {
    let api = Api::start();
    let mut waiting = Vec::from(["a", "b", "c"].map(asking));
    let _sidecars: Vec<_> = waiting.iter().map(|pod| pod.restarts(&api, &[])).collect();
    let mut done = Vec::new();
    while !waiting.is_empty() {
        eventually("one has the turn", || waiting.iter().any(has_turn));
        let pod = waiting.remove(waiting.iter().position(has_turn).unwrap());
        let restarted = pod.path("supervisor/restarted");
        fs::rename(pod.path("supervisor/granted"), &restarted).unwrap();
        sleep(2 * A_WHILE);
        assert_eq!(api.holder(), *pod.name, "until it is ready");
        assert!(!waiting.iter().any(has_turn));
        fs::remove_file(restarted).unwrap();
        done.push(pod);
    }
    eventually("the Lease is free", || api.holder().is_null());
}

#[test]
fn takes_the_turn_from_a_replica_that_never_comes_back() {
    let api = Api::start();
    api.state().lease = serde_json::json!({
        "metadata": { "resourceVersion": "1" },
        "spec": { "holderIdentity": "gone" },
    });
    let pod = asking("a");
    let mut sidecar = pod.restarts(&api, &["--patience-seconds=2"]);
    sidecar.says("waiting for the restart of gone");
    eventually("it has the turn", || has_turn(&pod));
    assert_eq!(api.holder(), "a");

    sidecar.signal(Signal::TERM);
    assert_eq!(sidecar.exit_code(), Some(0));
    assert!(api.holder().is_null(), "a deleted pod gives the turn back");
}

#[test]
fn restarts_in_the_end_without_the_api_server() {
    let api = Api::start();
    api.state().token = "another".into();
    let pod = asking("a");
    let sidecar = pod.restarts(&api, &["--patience-seconds=2"]);
    eventually("it has the turn", || has_turn(&pod));
    sidecar.says("restarting without the Lease");
}
