//! The stand-in for `systemctl` in a native pod. It answers from the table and asks for jobs, with
//! the exit statuses of the real one. It refuses any verb or flag that it does not have.

mod query;
mod request;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use systemd_unit::Name;

use self::request::request;
pub use self::request::{NOT_PERMITTED, Request, submit};
use super::{Paths, Pod};

/// Asks for and changes the state of the units of a native pod, which has no systemd
#[derive(Parser)]
#[command(name = "systemctl")]
struct Args {
    #[command(flatten)]
    paths: Paths,
    #[arg(value_enum, default_value = "list-units")]
    verb: Verb,
    units: Vec<String>,
    #[arg(short, long)]
    quiet: bool,
    /// With `list-units`, only those that have failed
    #[arg(long)]
    failed: bool,
    /// Do not wait for the jobs
    #[arg(long)]
    no_block: bool,
    /// With `start`, wait until the units have ended. With `is-system-running`, until the boot has
    #[arg(long)]
    wait: bool,
    /// With `show`, the properties to print
    #[arg(short, long, value_delimiter = ',')]
    property: Vec<String>,
    /// With `show`, print the values without their names
    #[arg(long)]
    value: bool,
    /// The same as --property with --value
    #[arg(short = 'P', value_delimiter = ',', value_name = "PROPERTY")]
    bare_property: Vec<String>,
    /// With `kill`, the signal
    #[arg(short, long, default_value = "TERM")]
    signal: String,
    /// With `kill`, the processes that get it
    #[arg(long, alias = "kill-who", default_value = "all", value_parser = ["all", "main"])]
    kill_whom: String,
    /// These change nothing here.
    #[arg(
        long,
        hide = true,
        action = clap::ArgAction::Count,
        short_aliases = ['l', 'a'],
        aliases = ["no-pager", "no-ask-password", "no-legend", "plain", "full", "all"],
    )]
    system: u8,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verb {
    IsActive,
    IsFailed,
    IsEnabled,
    IsSystemRunning,
    Status,
    Show,
    Cat,
    ListUnits,
    ListUnitFiles,
    ListJobs,
    Start,
    Stop,
    Restart,
    #[value(alias = "condrestart")]
    TryRestart,
    Reload,
    ReloadOrRestart,
    #[value(alias = "reload-or-try-restart", alias = "force-reload")]
    TryReloadOrRestart,
    Kill,
    ResetFailed,
    DaemonReload,
}

impl Verb {
    fn needs_unit(self) -> bool {
        use Verb::*;
        !matches!(
            self,
            IsSystemRunning
                | Status
                | Show
                | ListUnits
                | ListUnitFiles
                | ListJobs
                | ResetFailed
                | DaemonReload
        )
    }
}

pub fn stand_in() -> Result<ExitCode> {
    let args = Args::parse();
    let pod = Pod::open(&args.paths)?;
    ensure!(
        !args.verb.needs_unit() || !args.units.is_empty(),
        "name a unit"
    );
    let units = units(&pod, &args.units);
    let ask = |it| request(&pod, it, &units, !args.no_block, args.wait);
    let status = match args.verb {
        Verb::IsActive => query::is_active(&pod, &units, &args),
        Verb::IsFailed => query::is_failed(&pod, &units, &args),
        Verb::IsEnabled => Ok(query::is_enabled(&pod, &units, &args)),
        Verb::IsSystemRunning => query::is_system_running(&pod, &args),
        Verb::ListUnits if args.failed => query::list_failed(&pod),
        Verb::ListUnitFiles => Ok(query::list_unit_files(&pod, &units, &args)),
        Verb::ListJobs => query::list_jobs(&pod),
        Verb::Status | Verb::ListUnits if args.units.is_empty() => {
            let all: Vec<_> = pod.layout.units.keys().cloned().collect();
            query::status(&pod, &all).map(|_| 0)
        }
        Verb::Status => query::status(&pod, &units),
        Verb::ListUnits => query::status(&pod, &units).map(|_| 0),
        Verb::Show => query::show(&pod, &units, &args),
        Verb::Cat => query::cat(&pod, &units),
        Verb::Start => ask(Request::Start),
        Verb::Stop => ask(Request::Stop),
        Verb::Restart => ask(Request::Restart),
        Verb::TryRestart => ask(Request::TryRestart),
        Verb::Reload => ask(Request::Reload),
        Verb::ReloadOrRestart => ask(Request::ReloadOrRestart),
        Verb::TryReloadOrRestart => ask(Request::TryReloadOrRestart),
        Verb::Kill => request::kill(&pod, &units, &args.signal, args.kill_whom == "main"),
        // Without a name it is about all units, but a pattern that matches none is not.
        Verb::ResetFailed if units.is_empty() && !args.units.is_empty() => Ok(0),
        Verb::ResetFailed => request::reset_failed(&pod, &units),
        // The units are part of the image, so they are as they were read.
        Verb::DaemonReload => Ok(0),
    };
    status.map(ExitCode::from)
}

/// The full names for what was typed. A pattern stands for the units of the pod that match it.
fn units(pod: &Pod, words: &[String]) -> Vec<String> {
    let mut units = Vec::new();
    for word in words {
        match glob::Pattern::new(word) {
            Ok(pattern) if word.contains(['*', '?', '[']) => {
                let names = pod.layout.units.keys();
                units.extend(names.filter(|it| pattern.matches(it)).cloned());
            }
            _ => units.push(pod.layout.graph.resolve(&Name::complete(word)).into()),
        }
    }
    units
}

/// Whether the unit is one of this pod.
fn is_known(pod: &Pod, unit: &str) -> bool {
    let layout = &pod.layout;
    let is_target = Name::new(unit).kind == "target";
    layout.container_of(unit).is_some()
        || is_target && (layout.units.contains_key(unit) || layout.graph.starts_at_boot(unit))
}
