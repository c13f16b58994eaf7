//! The containers of the service and of its companion.

use std::net::{TcpListener, UdpSocket};
use std::thread::sleep;

use crate::support::pod::{A_WHILE, Pod, Process, SERVICE, eventually};
use rustix::process::Signal;

#[test]
fn starts_the_service_only_when_each_secret_is_a_file() {
    let pod = Pod::new("a");
    pod.describe(SERVICE, &[("jwt", false), ("tls.pem", true)]);
    let supervisor = pod.supervise(&[]);
    supervisor.says("waiting for the secrets: jwt, tls.pem\n");
    pod.write("secrets/jwt", "");
    supervisor.says("waiting for the secrets: tls.pem\n");
    assert!(!supervisor.log().contains("serving"));
    assert!(!pod.is_ready());

    pod.write("secrets/tls.pem", "1");
    supervisor.says("serving");
    eventually("ready", || pod.is_ready());
    assert!(pod.path("work/deep").is_dir());
}

#[test]
fn stops_while_it_waits() {
    let pod = Pod::new("a");
    pod.describe(SERVICE, &[("jwt", false)]);
    let mut supervisor = pod.supervise(&[]);
    supervisor.says("waiting");
    supervisor.signal(Signal::TERM);
    assert_eq!(supervisor.exit_code(), Some(0));
}

#[test]
fn forwards_signals_and_ends_as_the_service_does() {
    let pod = Pod::new("a");
    pod.describe(&format!("trap 'echo hangup' HUP; {SERVICE}"), &[]);
    let mut supervisor = pod.supervise(&[]);
    supervisor.says("serving");
    supervisor.signal(Signal::HUP);
    supervisor.says("hangup");
    supervisor.signal(Signal::TERM);
    assert_eq!(supervisor.exit_code(), Some(3));

    pod.describe("kill -KILL $$", &[]);
    assert_eq!(pod.supervise(&[]).exit_code(), Some(137));
}

#[test]
fn names_a_program_that_does_not_start() {
    let pod = Pod::new("a");
    pod.describe("", &[]);
    let service = pod.read("documents/app.json").unwrap();
    pod.write(
        "documents/app.json",
        &service.replace("/bin/sh", "/no/program"),
    );
    let mut supervisor = pod.supervise(&[]);
    assert_eq!(supervisor.exit_code(), Some(1));
    supervisor.says("cannot start /no/program");
}

#[test]
fn reaps_orphans() {
    let pod = Pod::new("a");
    let orphan = "( (until [ -e end ]; do sleep 0.1; done) & )";
    pod.describe(&format!("{orphan}; {SERVICE}"), &[]);
    let mut supervisor = pod.supervise(&[]);
    eventually("it has the orphan", || supervisor.children().len() == 2);
    pod.write("work/end", "");
    eventually("no zombie is left", || supervisor.children().len() == 1);
    assert!(supervisor.is_running());
}

/// `cluster_size.rs` holds the bound on all resident memory, which needs optimised code.
#[test]
fn has_less_than_a_mebibyte_of_its_own() {
    let pod = Pod::new("a");
    pod.describe(SERVICE, &[("jwt", true)]);
    pod.write("secrets/jwt", "1");
    let supervisor = pod.supervise(&[]);
    supervisor.says("serving");
    let kibibytes = supervisor.kibibytes("RssAnon");
    assert!(kibibytes < 1024, "{kibibytes} KiB");
}

#[test]
fn is_ready_only_when_the_service_listens_for_other_pods() {
    let pod = Pod::new("a");
    pod.describe(SERVICE, &[]);
    let _supervisor = pod.supervise(&[]);
    eventually("ready", || pod.is_ready());

    let udp = UdpSocket::bind("0.0.0.0:0").unwrap();
    let udp = format!("--udp={}", udp.local_addr().unwrap().port());
    for (address, is_ready) in [("127.0.0.1:0", false), ("0.0.0.0:0", true)] {
        let listener = TcpListener::bind(address).unwrap();
        let tcp = format!("--tcp={}", listener.local_addr().unwrap().port());
        assert_eq!(pod.probe(&[&udp, &tcp]).status.success(), is_ready);
    }
}

fn companion(pod: &Pod, script: &str) -> Process {
    pod.describe(SERVICE, &[("jwt", true)]);
    let volumes = [("--documents", "documents"), ("--secrets", "secrets")];
    let mut command = pod.command("companion", &volumes);
    command.args(["/bin/sh", "-c", script]);
    Process::start(command.current_dir(pod.path("")))
}

#[test]
fn tries_the_companion_until_it_succeeds_and_then_idles() {
    let pod = Pod::new("a");
    let script = "echo run >>runs; [ -e failed ] || { : >failed; exit 7; }";
    let mut companion = companion(&pod, script);
    companion.says("waiting for the secrets: jwt");
    assert_eq!(pod.read("runs"), None);
    pod.write("secrets/jwt", "1");
    companion.says("the companion failed with status 7; trying again");
    companion.says("the companion has finished");

    pod.write("secrets/jwt", "2");
    sleep(A_WHILE);
    assert!(companion.is_running());
    assert_eq!(pod.read("runs").unwrap(), "run\nrun\n");
    companion.signal(Signal::TERM);
    assert_eq!(companion.exit_code(), Some(0));
}

#[test]
fn a_new_secret_leaves_the_companion_running() {
    let pod = Pod::new("a");
    pod.write("secrets/jwt", "1");
    let mut companion = companion(&pod, SERVICE);
    companion.says("serving");
    pod.write("secrets/jwt", "2");
    sleep(A_WHILE);
    assert_eq!(companion.log(), "serving\n");
    companion.signal(Signal::TERM);
    assert_eq!(companion.exit_code(), Some(0));
    assert_eq!(companion.log(), "serving\nterminated\n");
}
