//! One instance of a template for one connection, as a socket with `Accept=` starts it. The runner
//! starts a second `pod-init` for each, which runs the template's commands in their order.

use std::io::stdin;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{self, ExitCode};

use anyhow::{Context, Result};
use pod_spec::native::Container;
use rustix::process::{Pid, WaitOptions, waitpid};
use systemd_unit::{Exit, Input, Step};

use super::context::Variables;
use super::table::Outcome;
use super::{Pod, processes};
use crate::log::say;

pub fn spawn(container: &Container, connection: OwnedFd) -> Result<Pid> {
    let mut command = process::Command::new("/proc/self/exe");
    // The same arguments find the same pod.
    let words = std::env::args().skip(1);
    let mut words: Vec<_> = words.collect();
    let verb = words.iter_mut().find(|it| *it == "run");
    *verb.context("the runner was not started with `run`")? = "serve".into();
    let child = command
        .arg0("pod-init")
        .args(words)
        .stdin(connection)
        .spawn();
    let child = child.with_context(|| format!("cannot start {}", container.unit))?;
    Ok(Pid::from_child(&child))
}

pub fn serve(pod: &Pod, container: &Container) -> Result<ExitCode> {
    let (context, input) = (pod.context(container), stdin());
    let service = context.service;
    let mut own = Variables::new();
    own.insert(
        "INVOCATION_ID".into(),
        format!("{:032x}", fastrand::u128(..)),
    );
    let peer = rustix::net::getpeername(&input).ok().flatten();
    if let Some(peer) = peer.and_then(|it| SocketAddr::try_from(it).ok()) {
        own.insert("REMOTE_ADDR".into(), peer.ip().to_canonical().to_string());
        own.insert("REMOTE_PORT".into(), peer.port().to_string());
    }
    let run = |step: Step, own: &Variables| -> Result<Outcome> {
        let has_socket = step == Step::Start || service.input == Some(Input::Socket);
        let sockets = Vec::from_iter(has_socket.then(|| ("connection", input.as_fd())));
        for command in service.commands(step) {
            let (pid, _) = context.spawn(command, own.clone(), &sockets)?;
            let ended = waitpid(Some(pid), WaitOptions::empty())?;
            let exit = processes::exit_of(ended.context("the process has not ended")?.1);
            let is_success = step == Step::Start && service.success_exits.contains(exit);
            match exit {
                _ if exit == Exit::Status(0) || is_success || command.may_fail => {}
                Exit::Status(1..=254) if step == Step::Condition => return Ok(Outcome::Skipped),
                _ => {
                    say(format_args!(
                        "{}: {} {exit}",
                        container.unit, command.program
                    ));
                    return Ok(exit.into());
                }
            }
        }
        Ok(Outcome::Success)
    };
    let mut outcome = Outcome::Success;
    for step in [
        Step::Condition,
        Step::StartPre,
        Step::Start,
        Step::StartPost,
        Step::Stop,
    ] {
        if outcome == Outcome::Success {
            outcome = run(step, &own)?;
        }
    }
    own.insert("SERVICE_RESULT".into(), outcome.name().into());
    run(Step::StopPost, &own)?;
    Ok(u8::from(outcome.is_failure()).into())
}
