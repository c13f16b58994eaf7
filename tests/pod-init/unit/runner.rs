//! The runner of a unit, as a real process with no container around it.

use std::env::consts::ARCH;
use std::net::{TcpListener, UdpSocket};
use std::thread::sleep;

use rustix::process::Signal;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, apply_filter};
use serde_json::json;

use crate::support::pod::{A_WHILE, Pod, Process, SERVICE, eventually, shell};

fn running(text: &str) -> (Pod, Process) {
    let pod = Pod::new("a");
    pod.describe(&[("app", text)], |_| {});
    let runner = pod.run("app");
    (pod, runner)
}

#[test]
fn runs_the_steps_of_a_service_in_their_order() {
    let step = |key: &str| shell(&format!("echo {key} $A >>steps")).replacen("ExecStart", key, 1);
    let steps = [
        "ExecStopPost",
        "ExecStop",
        "ExecStartPost",
        "ExecStart",
        "ExecStartPre",
    ]
    .map(step);
    let (pod, mut runner) = running(&format!(
        "Type=oneshot\nRemainAfterExit=y\nEnvironment=A=%N\n{}",
        steps.join("\n")
    ));
    eventually("ready", || pod.is_ready("app"));
    let started = "ExecStartPre app\nExecStart app\nExecStartPost app\n";
    assert_eq!(pod.read("steps").unwrap(), started);
    runner.signal(Signal::TERM);
    assert_eq!(runner.exit_code(), Some(0));
    assert_eq!(
        pod.read("steps").unwrap(),
        format!("{started}ExecStop app\nExecStopPost app\n")
    );
}

#[test]
fn a_unit_waits_for_the_one_before_it_and_stops_while_it_waits() {
    let pod = Pod::new("a");
    let setup = format!(
        "Type=oneshot\n{}",
        shell("until [ -e go ]; do sleep 0.1; done")
    );
    let app = format!("{}\n[Unit]\nAfter=setup.service", shell(SERVICE));
    pod.describe(&[("setup", &setup), ("app", &app)], |_| {});
    let (_setup, mut runner) = (pod.run("setup"), pod.run("app"));
    runner.says("app.service waits for setup.service");
    assert!(!pod.is_ready("app"));
    runner.signal(Signal::TERM);
    assert_eq!(runner.exit_code(), Some(0));
    assert!(!runner.log().contains("serving"));

    let runner = pod.run("app");
    pod.write("go", "");
    runner.says("serving");
    eventually("ready", || pod.is_ready("app"));
}

#[test]
fn forwards_signals_and_ends_as_the_service_does() {
    let (_pod, mut runner) = running(&shell(&format!("trap 'echo hangup' HUP; {SERVICE}")));
    runner.says("serving");
    runner.signal(Signal::HUP);
    runner.says("hangup");
    runner.signal(Signal::TERM);
    assert_eq!(runner.exit_code(), Some(3));

    assert_eq!(running(&shell("kill -KILL $$")).1.exit_code(), Some(137));
}

#[test]
fn kills_a_service_that_ignores_sigterm() {
    let deaf = shell(&SERVICE.replace("exit 3", ""));
    let (_pod, mut runner) = running(&format!("TimeoutStopSec=1\n{deaf}"));
    runner.says("serving");
    runner.signal(Signal::TERM);
    assert_ne!(runner.exit_code(), Some(0));
    runner.says("has failed: timeout");
}

#[test]
fn names_a_program_that_does_not_start() {
    let (_pod, mut runner) = running("ExecStart=/no/program");
    assert_eq!(runner.exit_code(), Some(203));
    runner.says("/no/program");
}

#[test]
fn reaps_orphans() {
    let orphan = "( (until [ -e end ]; do sleep 0.1; done) & )";
    let (pod, mut runner) = running(&shell(&format!("{orphan}; {SERVICE}")));
    eventually("it has the orphan", || runner.children().len() == 2);
    pod.write("end", "");
    eventually("no zombie is left", || runner.children().len() == 1);
    assert!(runner.is_running());
}

#[test]
fn is_ready_only_when_the_service_listens_for_other_pods() {
    let (pod, _runner) = running(&shell(SERVICE));
    eventually("ready", || pod.is_ready("app"));

    let udp = UdpSocket::bind("0.0.0.0:0").unwrap();
    for (address, is_ready) in [("127.0.0.1:0", false), ("0.0.0.0:0", true)] {
        let tcp = TcpListener::bind(address).unwrap();
        let ports = json!([
            { "port": udp.local_addr().unwrap().port(), "protocol": "UDP" },
            { "port": tcp.local_addr().unwrap().port(), "protocol": "TCP" },
        ]);
        pod.describe(&[("app", &shell(SERVICE))], |it| it["ports"] = ports);
        assert_eq!(pod.is_ready("app"), is_ready);
    }
}

/// This is how a companion runs.
#[test]
fn tries_a_service_until_it_succeeds_and_then_idles() {
    let pod = Pod::new("a");
    let script = shell("echo run >>runs; [ -e failed ] || { : >failed; exit 7; }");
    pod.describe(&[("app", &format!("Restart=on-failure\n{script}"))], |it| {
        it["exempt"] = json!(["app"])
    });
    let mut runner = pod.run("app");
    runner.says("app.service starts again in");
    runner.says("app.service has ended");
    sleep(A_WHILE);
    assert!(runner.is_running() && pod.is_ready("app"));
    assert_eq!(pod.read("runs").unwrap(), "run\nrun\n");
    runner.signal(Signal::TERM);
    assert_eq!(runner.exit_code(), Some(0));
}

#[test]
fn a_restart_ends_the_container_only_for_the_service_of_a_role() {
    let pod = Pod::new("a");
    let text = shell(SERVICE);
    pod.describe(&[("app", &text), ("other", &text)], |it| {
        it["service"] = json!("app")
    });
    let (mut app, mut other) = (pod.run("app"), pod.run("other"));
    eventually("ready", || pod.is_ready("app") && pod.is_ready("other"));

    let mut restart = pod.systemctl(&["try-restart", "app", "other"]);
    app.exit_code();
    app.says("terminated");
    assert!(restart.is_running() && !pod.is_ready("app"));
    let app = pod.run("app");
    assert_eq!(restart.exit_code(), Some(0));
    app.says("serving");
    eventually("it serves again", || {
        other.log().matches("serving").count() == 2
    });
    assert!(other.is_running());
}

#[test]
fn a_host_without_landlock_runs_the_unit_and_says_so_once() {
    const LANDLOCK_CREATE_RULESET: i64 = 444;
    const ENOSYS: u32 = 38;
    let rules = [(LANDLOCK_CREATE_RULESET, vec![])].into();
    let (allow, absent) = (SeccompAction::Allow, SeccompAction::Errno(ENOSYS));
    let filter = SeccompFilter::new(rules, allow, absent, ARCH.try_into().unwrap());
    // This holds for the test's thread, and for the processes that it starts.
    apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();

    let steps = format!("ExecStartPre=/bin/sh -c true\n{}", shell(SERVICE));
    let (_pod, runner) = running(&format!("ProtectSystem=strict\n{steps}"));
    runner.says("serving");
    assert_eq!(
        runner.log().matches("not enforced: ProtectSystem=").count(),
        1
    );
}
