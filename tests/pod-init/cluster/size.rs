//! The runner's resident memory, as the package builds it.

use std::fs::File;
use std::process::Command;

use rustix::fs::{Advice, fadvise};

use crate::support::pod::{A_WHILE, Pod, SERVICE, shell};

#[test]
#[ignore = "cluster tier"]
fn the_runner_stays_under_six_mebibytes() {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--release", "--package=pod-init"]);
    assert!(build.status().unwrap().success());

    let mut pod = Pod::new("a");
    pod.program = pod
        .program
        .parent()
        .unwrap()
        .with_file_name("release/pod-init");
    // A file that was just linked is cached in blocks of up to 2 MiB, and Linux counts a whole block
    // as resident when one byte of it is read. So the program is read from the disk again.
    let program = File::open(&pod.program).unwrap();
    program.sync_all().unwrap();
    fadvise(&program, 0, None, Advice::DontNeed).unwrap();

    pod.describe(&[("app", &shell(SERVICE))], |_| {});
    let runner = pod.run("app");
    runner.says("serving");
    std::thread::sleep(A_WHILE);
    let kibibytes = runner.kibibytes("VmHWM");
    let own = runner.kibibytes("RssAnon");
    println!("{kibibytes} KiB, {own} of them its own");
    assert!(kibibytes < 6 * 1024 && own < 1024);
}
