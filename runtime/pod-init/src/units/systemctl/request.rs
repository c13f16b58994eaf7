//! The verbs of `systemctl` that change something.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use systemd_unit::{Name, Signal};

use super::is_known;
use crate::log::say;
use crate::units::Pod;
use crate::units::table::{Answer, Change, Control, State, Table};

// The exit statuses of the real `systemctl`.
const FAILED: u8 = 1;
const NOT_APPLICABLE: u8 = 3;
pub const NOT_PERMITTED: u8 = 4;
const NOT_INSTALLED: u8 = 5;
pub const PAUSE: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum Request {
    Start,
    Stop,
    Restart,
    TryRestart,
    Reload,
    ReloadOrRestart,
    TryReloadOrRestart,
}

/// Returns the exit status, and the units that have a job to wait for.
fn control<'a>(pod: &Pod, control: Control, units: &'a [String]) -> Result<(u8, Vec<&'a String>)> {
    let (mut status, mut accepted) = (0, Vec::new());
    if let (Answer::Done(receipts), _) = pod.store.ask(&Change::Control(control, units.into()))? {
        for (unit, receipt) in units.iter().zip(receipts) {
            match receipt {
                Ok(true) => accepted.push(unit),
                // A pod that boots systemd gives the same status for a unit of another pod.
                Ok(false) if !is_known(pod, unit) => say(format_args!(
                    "systemctl: {unit} does not run in this pod, so it is left as it is"
                )),
                Ok(false) => {}
                Err((code, reason)) => {
                    say(format_args!("systemctl: {unit} {reason}"));
                    status = code;
                }
            }
        }
    }
    Ok((status, accepted))
}

/// Puts the jobs in the table. It `blocks` until they have ended, or `until_down` are the units.
pub fn request(
    pod: &Pod,
    request: Request,
    units: &[String],
    blocks: bool,
    until_down: bool,
) -> Result<u8> {
    let layout = &pod.layout;
    let (mut status, accepted) = control(pod, Control::Job(request), units)?;
    for unit in accepted.into_iter().filter(|_| blocks) {
        // A target has no job of its own, and is there when the units behind it are.
        let mut awaited = vec![unit.clone()];
        if Name::new(unit).kind == "target" {
            awaited.extend(layout.graph.pulled_in(unit));
            awaited.extend(layout.graph.stopped_with(unit));
        }
        let table = loop {
            let table = pod.store.read()?;
            let is_over = |it: &String| match until_down && layout.container_of(it).is_some() {
                true => table.get(it).is_idle(),
                false => table.get(it).job.is_none(),
            };
            if awaited.iter().all(is_over) {
                break table;
            }
            sleep(PAUSE);
        };
        let mut decisive = vec![unit.clone()];
        if Name::new(unit).kind == "target" && request != Request::Stop {
            decisive.extend(layout.graph.required(unit));
        }
        for unit in decisive {
            let record = table.get(&unit);
            if record.job_failed || until_down && record.outcome.is_failure() {
                let container = layout.container_of(&unit).map_or("", |it| &it.name);
                say(format_args!(
                    "the job for {unit} has failed; see the log of the container {container}"
                ));
                status = 1;
            }
        }
    }
    Ok(status)
}

/// Returns whether there is a job to wait for. The error is an exit status, and its reason.
pub fn submit(
    pod: &Pod,
    table: &mut Table,
    request: Request,
    name: &str,
) -> Result<bool, (u8, &'static str)> {
    let layout = &pod.layout;
    let (record, unit) = (table.get(name), layout.units.get(name));
    let can_reload = unit
        .and_then(|it| it.service())
        .is_some_and(|it| it.can_reload());
    let reloads = match request {
        Request::Reload => true,
        Request::ReloadOrRestart | Request::TryReloadOrRestart => {
            can_reload && !record.state.is_down()
        }
        _ => false,
    };
    let is_refused = unit.is_some_and(|it| {
        it.refuse_manual_start && request != Request::Stop
            || it.refuse_manual_stop && request != Request::Start
    });
    if is_refused && !reloads {
        return Err((NOT_PERMITTED, "refuses to be started or stopped by hand"));
    }
    let is_try = matches!(request, Request::TryRestart | Request::TryReloadOrRestart);
    if is_try && record.state.is_down() {
        return Ok(false);
    }
    if !is_known(pod, name) {
        return Err((NOT_INSTALLED, "does not run in this pod"));
    }
    if reloads {
        if !can_reload {
            return Err((NOT_APPLICABLE, "cannot be reloaded"));
        }
        if record.state.is_down() {
            return Err((FAILED, "is not active, so it cannot reload"));
        }
        table.reload(layout, name);
        return Ok(true);
    }
    let container = layout.container_of(name);
    if request != Request::Stop && container.is_some_and(|it| table.leaving.contains(&it.name)) {
        return Err((FAILED, "is in a container that stops"));
    }
    table.record(name).job_failed = false;
    match request {
        Request::Start => table.start(layout, name),
        Request::Stop => table.stop(layout, name),
        _ => table.restart(layout, name),
    }
    Ok(true)
}

pub fn kill(pod: &Pod, units: &[String], signal: &str, is_for_main: bool) -> Result<u8> {
    let signal = Signal::parse(signal).map_err(|reason| anyhow!(reason))?;
    for unit in units {
        ensure!(is_known(pod, unit), "this pod does not run {unit}");
    }
    Ok(control(pod, Control::Kill(signal.number(), is_for_main), units)?.0)
}

pub fn reset_failed(pod: &Pod, units: &[String]) -> Result<u8> {
    for unit in units {
        ensure!(is_known(pod, unit), "this pod does not run {unit}");
    }
    let table = pod.store.read()?.units.into_iter();
    let failed: Vec<_> = table
        .filter(|it| it.1.state == State::Failed)
        .map(|it| it.0)
        .collect();
    let units = if units.is_empty() { &failed } else { units };
    Ok(control(pod, Control::ResetFailed, units)?.0)
}
