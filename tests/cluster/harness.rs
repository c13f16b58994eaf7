//! The cluster of the scenarios refuses privileged pods, and leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::common::{Run, in_repo};

/// Runs a script in a new cluster, after a line that tells the directory of its state.
fn with_cluster(instance: &str, script: &str) -> Command {
    let mut command = Command::new(in_repo("checks/cluster/cluster"));
    command.env("POD_ROLES_CLUSTER", instance);
    command.args(["with", "sh", "-c"]);
    command.arg(format!("echo \"$CLUSTER_STATE\"; {script}"));
    command
}

/// Every process of the cluster is in its cgroup, which can only be removed when it is empty.
fn is_gone(instance: &str, state: &str) -> bool {
    let mount = Run::of(Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]));
    let cgroup = Path::new(mount.stdout.trim()).join(format!("pod-roles-{instance}"));
    !cgroup.exists() && !Path::new(state.trim()).exists()
}

#[test]
#[ignore = "cluster tier"]
fn a_privileged_pod_is_refused_and_the_failed_run_leaves_nothing() {
    let instance = format!("failed-{}", process::id());
    let script = "kubectl run test --image localhost/pause:1 --privileged --dry-run=server";
    let run = Run::of(&mut with_cluster(&instance, script)).exits(1);
    let refusal = "privileged: Forbidden";
    assert!(run.stderr.contains(refusal), "{}", run.stderr);
    assert!(is_gone(&instance, &run.stdout));
}

#[test]
#[ignore = "cluster tier"]
fn a_killed_run_leaves_nothing() {
    let instance = format!("killed-{}", process::id());
    let mut command = with_cluster(&instance, "sleep 3600");
    let mut run = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines();
    let state = lines.next().unwrap().unwrap();
    assert!(Path::new(&state).is_dir());

    run.kill().unwrap();
    run.wait().unwrap();
    let deadline = Instant::now() + Duration::from_secs(180);
    while !is_gone(&instance, &state) {
        assert!(Instant::now() < deadline, "{state} or its cgroup remains");
        sleep(Duration::from_millis(500));
    }
}
