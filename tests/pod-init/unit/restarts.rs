//! Restarts for a new value of a secret: the supervisor, its probe and the sidecar together.

use std::thread::sleep;

use crate::support::pod::api::Api;
use crate::support::pod::{A_WHILE, Pod, Process, SERVICE, eventually};
use rustix::process::Signal;

fn replica(name: &str, script: &str, flags: &[&str]) -> (Pod, Process) {
    let pod = Pod::new(name);
    pod.describe(script, &[("key", true), ("other", false)]);
    pod.write("secrets/key", "1");
    pod.write("secrets/other", "1");
    let supervisor = pod.supervise(flags);
    supervisor.says("serving");
    (pod, supervisor)
}

#[test]
fn only_a_new_value_of_a_secret_with_restart_stops_the_service() {
    let api = Api::start();
    let (pod, mut supervisor) = replica("a", SERVICE, &[]);
    let _sidecar = pod.restarts(&api, &[]);
    pod.write("secrets/other", "2");
    pod.write("secrets/key", "1");
    sleep(A_WHILE);
    std::fs::remove_file(pod.path("secrets/key")).unwrap();
    sleep(A_WHILE);
    assert_eq!(supervisor.log(), "serving\n");

    pod.write("secrets/key", "hunter2");
    assert_eq!(supervisor.exit_code(), Some(0));
    supervisor.says("new value of key");
    supervisor.says("terminated");
    assert!(!supervisor.log().contains("hunter2"));
}

#[test]
fn kills_a_service_that_ignores_sigterm() {
    let api = Api::start();
    let deaf = SERVICE.replace("exit 3", "");
    let (pod, mut supervisor) = replica("a", &deaf, &["--stop-seconds=1"]);
    let _sidecar = pod.restarts(&api, &[]);
    pod.write("secrets/key", "2");
    assert_eq!(supervisor.exit_code(), Some(0));
    supervisor.says("killing the service");
}

#[test]
fn replicas_restart_one_by_one_and_leave_their_service_first() {
    let api = Api::start();
    let flags = ["--drain-seconds=1"];
    let mut waiting = Vec::from(["a", "b", "c"].map(|name| replica(name, SERVICE, &flags)));
    let _sidecars = waiting
        .iter()
        .map(|(pod, _)| pod.restarts(&api, &[]))
        .collect::<Vec<_>>();
    for (pod, _) in &waiting {
        pod.write("secrets/key", "2");
    }

    let mut done = Vec::new();
    while !waiting.is_empty() {
        let find = || {
            waiting
                .iter()
                .position(|(pod, _)| api.holder() == *pod.name)
        };
        eventually("one has the turn", || find().is_some());
        let (pod, mut supervisor) = waiting.remove(find().unwrap());
        sleep(2 * A_WHILE);
        assert!(!supervisor.log().contains("terminated"), "before its probe");
        eventually("it is not ready", || !pod.is_ready());
        assert_eq!(supervisor.exit_code(), Some(0));

        let supervisor = pod.supervise(&flags);
        supervisor.says("serving");
        sleep(A_WHILE);
        assert_eq!(api.holder(), *pod.name, "until it is ready");
        assert!(waiting.iter().chain(&done).all(|(pod, _)| pod.is_ready()));
        assert!(pod.is_ready());
        done.push((pod, supervisor));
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
    let (pod, mut supervisor) = replica("a", SERVICE, &[]);
    let mut sidecar = pod.restarts(&api, &["--patience-seconds=2"]);
    pod.write("secrets/key", "2");
    sidecar.says("waiting for the restart of gone");
    assert_eq!(supervisor.exit_code(), Some(0));
    assert_eq!(api.holder(), "a");

    sidecar.signal(Signal::TERM);
    assert_eq!(sidecar.exit_code(), Some(0));
    assert!(api.holder().is_null(), "a deleted pod gives the turn back");
}

#[test]
fn restarts_in_the_end_without_the_api_server() {
    let api = Api::start();
    api.state().token = "another".into();
    let (pod, mut supervisor) = replica("a", SERVICE, &[]);
    let sidecar = pod.restarts(&api, &["--patience-seconds=2"]);
    pod.write("secrets/key", "2");
    assert_eq!(supervisor.exit_code(), Some(0));
    sidecar.says("restarting without the Lease");
}

#[test]
fn a_service_that_crashes_before_its_turn_needs_none() {
    let api = Api::start();
    let (pod, supervisor) = replica("a", SERVICE, &[]);
    pod.write("secrets/key", "2");
    eventually("it asks", || pod.path("supervisor/wanted").exists());
    drop(supervisor);
    let mut supervisor = pod.supervise(&[]);
    supervisor.says("serving");
    let _sidecar = pod.restarts(&api, &[]);
    sleep(A_WHILE);
    assert!(api.holder().is_null() && supervisor.is_running() && pod.is_ready());
}
