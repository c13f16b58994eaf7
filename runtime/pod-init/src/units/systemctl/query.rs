//! The verbs of `systemctl` that only ask. Each returns its exit status.

use std::thread::sleep;

use anyhow::{Result, bail, ensure};
use systemd_unit::Name;

use super::request::PAUSE;
use super::{Args, is_known};
use crate::units::Pod;
use crate::units::table::{Outcome, Record, State, Table};

const NOT_ACTIVE: u8 = 3;
const UNKNOWN: u8 = 4;
/// No process has a number as high as this. It is added to that of a process in another container,
/// so that a script sees that the unit runs, and its `kill` fails and hits no stranger.
const OUT_OF_REACH: i32 = 1 << 22;

const PROPERTIES: [&str; 13] = [
    "Id",
    "Description",
    "LoadState",
    "ActiveState",
    "SubState",
    "Result",
    "MainPID",
    "ExecMainStatus",
    "NRestarts",
    "InvocationID",
    "StatusText",
    "Type",
    "User",
];

/// The unit's record, corrected by what no runner has written down.
fn current(pod: &Pod, table: &Table, unit: &str) -> Record {
    let mut record = table.get(unit);
    match pod.layout.container_of(unit) {
        Some(container) => {
            let is_killed = !table.running.contains(&container.name);
            if is_killed && !record.state.is_down() && record.state != State::Exited {
                (record.state, record.main_pid) = (State::Restarting, None);
            }
        }
        None => {
            let behind = pod.layout.graph.behind(unit);
            if behind.iter().any(|it| table.get(it).is_to_start()) {
                record.state = State::Inactive;
            }
        }
    }
    record
}

fn states(pod: &Pod, units: &[String], args: &Args) -> Result<Vec<State>> {
    let table = pod.store.read()?;
    let states: Vec<_> = units
        .iter()
        .map(|it| current(pod, &table, it).state)
        .collect();
    for state in states.iter().filter(|_| !args.quiet) {
        println!("{}", state.name());
    }
    Ok(states)
}

pub fn is_active(pod: &Pod, units: &[String], args: &Args) -> Result<u8> {
    Ok(
        if states(pod, units, args)?.iter().any(|it| it.is_active()) {
            0
        } else if units.iter().any(|it| is_known(pod, it)) {
            NOT_ACTIVE
        } else {
            UNKNOWN
        },
    )
}

pub fn is_failed(pod: &Pod, units: &[String], args: &Args) -> Result<u8> {
    Ok(if states(pod, units, args)?.contains(&State::Failed) {
        0
    } else if units.iter().any(|it| is_known(pod, it)) {
        1
    } else {
        UNKNOWN
    })
}

/// The word and the status of `is-enabled`.
fn enablement(pod: &Pod, unit: &str) -> (&'static str, u8) {
    match pod.native.units.get(unit) {
        _ if !is_known(pod, unit) => ("not-found", UNKNOWN),
        Some(it) if it.wanted_by.len() + it.required_by.len() + it.upheld_by.len() > 0 => {
            ("enabled", 0)
        }
        // NixOS links each unit into /etc.
        _ => ("linked", 1),
    }
}

pub fn list_unit_files(pod: &Pod, units: &[String], args: &Args) -> u8 {
    let is_asked = |unit: &&String| args.units.is_empty() || units.contains(unit);
    let found: Vec<_> = pod.layout.units.keys().filter(is_asked).collect();
    for unit in &found {
        println!("{unit} {}", enablement(pod, unit).0);
    }
    u8::from(found.is_empty())
}

pub fn is_enabled(pod: &Pod, units: &[String], args: &Args) -> u8 {
    let answers: Vec<_> = units.iter().map(|it| enablement(pod, it)).collect();
    for (word, _) in answers.iter().filter(|_| !args.quiet) {
        println!("{word}");
    }
    answers.iter().map(|it| it.1).min().unwrap_or(1)
}

pub fn is_system_running(pod: &Pod, args: &Args) -> Result<u8> {
    let word = loop {
        let table = pod.store.read()?;
        let is_starting = |it| table.get(it).is_to_start() && table.get(it).ended.is_none();
        if !table.leaving.is_empty() && table.leaving.is_superset(&table.running) {
            break "stopping";
        } else if !pod.layout.graph.boot().any(is_starting) {
            let has_failure = table.units.values().any(|it| it.state == State::Failed);
            break if has_failure { "degraded" } else { "running" };
        } else if !args.wait {
            break "starting";
        }
        sleep(PAUSE);
    };
    if !args.quiet {
        println!("{word}");
    }
    Ok(u8::from(word != "running"))
}

pub fn status(pod: &Pod, units: &[String]) -> Result<u8> {
    let table = pod.store.read()?;
    let mut status = 0;
    for unit in units {
        if !is_known(pod, unit) {
            println!("{unit}: not in this pod");
            status = UNKNOWN;
            continue;
        }
        let record = current(pod, &table, unit);
        let mut line = format!(
            "{unit}: {} ({})",
            record.state.name(),
            sub_state(unit, &record)
        );
        if let Some(container) = pod.layout.container_of(unit) {
            line += &format!(", in the container {}", container.name);
        }
        if record.outcome.is_failure() {
            line += &format!(", result {}", record.outcome.name());
        }
        if !record.status.is_empty() {
            line += &format!(": {}", record.status);
        }
        println!("{line}");
        if !record.state.is_active() {
            status = status.max(NOT_ACTIVE);
        }
    }
    Ok(status)
}

pub fn list_failed(pod: &Pod) -> Result<u8> {
    let units = pod.store.read()?.units.into_iter();
    let failed = units.filter(|it| it.1.state == State::Failed);
    status(pod, &Vec::from_iter(failed.map(|it| it.0))).map(|_| 0)
}

pub fn list_jobs(pod: &Pod) -> Result<u8> {
    let table = pod.store.read()?;
    let mut count = 0;
    for (unit, record) in &table.units {
        let (job, state) = match (record.job, record.state.has_processes()) {
            (Some(job), true) => (job, "running"),
            (Some(job), false) => (job, "waiting"),
            (None, _) => continue,
        };
        count += 1;
        println!(
            "{count} {unit} {} {state}",
            format!("{job:?}").to_lowercase()
        );
    }
    match count {
        0 => println!("No jobs running."),
        _ => println!("\n{count} jobs listed."),
    }
    Ok(0)
}

fn sub_state(unit: &str, record: &Record) -> &'static str {
    match (record.state, Name::new(unit).kind) {
        (State::Inactive, _) => "dead",
        (State::Failed, _) => "failed",
        (State::Activating, _) => "start",
        (State::Restarting, _) => "auto-restart",
        (State::Reloading, _) => "reload",
        (State::Deactivating, _) => "stop",
        (State::Exited, _) => "exited",
        (State::Active, "service") => "running",
        (State::Active, "socket") => "listening",
        (State::Active, "target") => "active",
        (State::Active, _) => "waiting",
    }
}

pub fn show(pod: &Pod, units: &[String], args: &Args) -> Result<u8> {
    ensure!(
        !args.units.is_empty(),
        "a native pod has no manager to show"
    );
    let asked = args.property.iter().chain(&args.bare_property);
    let mut properties: Vec<_> = asked.map(String::as_str).collect();
    if properties.is_empty() {
        properties.extend(PROPERTIES);
    }
    let is_bare = args.value || !args.bare_property.is_empty();
    let table = pod.store.read()?;
    let mut blocks = Vec::new();
    for unit in units {
        let record = current(pod, &table, unit);
        let mut block = String::new();
        for name in &properties {
            let value = property(pod, &table, unit, &record, name)?;
            block += &match is_bare {
                true => format!("{value}\n"),
                false => format!("{name}={value}\n"),
            };
        }
        blocks.push(block);
    }
    print!("{}", blocks.join("\n"));
    Ok(0)
}

fn property(
    pod: &Pod,
    table: &Table,
    name: &str,
    record: &Record,
    property: &str,
) -> Result<String> {
    let unit = pod.layout.units.get(name);
    Ok(match property {
        "Id" => name.into(),
        "Description" => unit.map_or(name, |it| &it.description).into(),
        "LoadState" if is_known(pod, name) => "loaded".into(),
        "LoadState" => "not-found".into(),
        "ActiveState" => record.state.name().into(),
        "SubState" => sub_state(name, record).into(),
        // A job that fails for a dependency never reaches the unit.
        "Result" if record.outcome == Outcome::Dependency => Outcome::Success.name().into(),
        "Result" => record.outcome.name().into(),
        "MainPID" => match (record.main_pid, pod.layout.container_of(name)) {
            (Some(pid), Some(container)) if pod.store.is_near(table, &container.name) => {
                pid.to_string()
            }
            (Some(pid), _) => (OUT_OF_REACH + pid).to_string(),
            (None, _) => "0".into(),
        },
        "ExecMainStatus" => match &record.exit {
            Some((_, status)) if status.parse::<u8>().is_ok() => status.clone(),
            Some((_, signal)) => systemd_unit::Signal::parse(signal)
                .map_or(0, |it| it.number())
                .to_string(),
            None => "0".into(),
        },
        "NRestarts" => record.restarts.to_string(),
        "InvocationID" => record.invocation.clone(),
        "StatusText" => record.status.clone(),
        "Type" => {
            let kind = unit.and_then(|it| Some(format!("{:?}", it.service()?.kind)));
            let kind = kind.unwrap_or_default().to_lowercase();
            kind.replace("notifyreload", "notify-reload")
        }
        "User" => unit
            .and_then(|it| it.service()?.user.clone())
            .unwrap_or_default(),
        _ => bail!(
            "a native pod knows only these properties: {}",
            PROPERTIES.join(", ")
        ),
    })
}

pub fn cat(pod: &Pod, units: &[String]) -> Result<u8> {
    for unit in units {
        let names = Name::new(unit).template().into_iter().chain([unit.clone()]);
        let files: Vec<_> = names
            .filter_map(|it| pod.native.units.get_key_value(&it))
            .collect();
        ensure!(!files.is_empty(), "this pod does not run {unit}");
        for (name, file) in files {
            println!("# {name}\n{}", file.text);
        }
    }
    Ok(0)
}
