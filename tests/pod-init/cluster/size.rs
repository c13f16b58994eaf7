//! The supervisor's resident memory, as the package builds it.

use std::process::Command;

use crate::support::pod::{A_WHILE, Pod, SERVICE};

#[test]
#[ignore = "cluster tier"]
fn the_supervisor_stays_under_five_mebibytes() {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--release", "--package=pod-init"]);
    assert!(build.status().unwrap().success());

    let mut pod = Pod::new("a");
    pod.program = pod
        .program
        .parent()
        .unwrap()
        .with_file_name("release/pod-init");
    pod.describe(SERVICE, &[("jwt", true)]);
    pod.write("secrets/jwt", "1");
    let supervisor = pod.supervise(&[]);
    supervisor.says("serving");
    std::thread::sleep(A_WHILE);
    let kibibytes = supervisor.kibibytes("VmHWM");
    println!("{kibibytes} KiB");
    assert!(kibibytes < 5 * 1024, "{kibibytes} KiB");
}
