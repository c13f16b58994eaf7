//! The program that runs inside the pods of pod-roles.

mod answers;
mod boot;
mod bridges;
mod busy;
mod cluster;
mod data;
mod document;
mod drain;
mod exec;
mod files;
mod foreign;
mod handover;
mod held;
mod init;
#[cfg(test)]
mod kill;
mod links;
mod log;
mod own_units;
mod ports;
mod secrets;
mod syslog;
mod systemd;
mod tls;
mod tools;
mod turn;
mod units;
mod volumes;
mod waits;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Boot or probe a pod of the node's image
    Node(boot::Args),
    /// Run or probe a unit of a native pod
    Unit(units::Args),
    /// Run a program with the user, the environment and the credentials of a unit
    Exec(exec::Args),
    /// Tend the volumes, directories and secret files of the pod
    Files(volumes::Args),
    /// Lay out the scratch volumes of a native pod, and hold the sockets of its log and its table of units
    Syslog(syslog::Args),
    /// Send and receive the lasting directories of a native pod
    Data(data::Args),
    /// Let units and their data change pods
    Handover(handover::Args),
    /// Carry connections between pods, and keep the order of their units
    Links(links::Args),
    /// Stand for a container of another image
    Container(foreign::Args),
    /// Keep secrets from OpenBao in files
    Secrets(secrets::Args),
    /// Get this pod's turn to restart its service
    Restarts(cluster::restarts::Args),
    /// Keep the addresses of the replicas in a file
    Peers(cluster::peers::Args),
    /// Tell whether files exist
    Exists(files::Exists),
}

fn main() -> ExitCode {
    // A native pod's image has links to this program under the names of systemd's.
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = called.file_name().unwrap_or_default().to_string_lossy();
    let outcome = tools::run(&name).unwrap_or_else(|| run(Cli::parse().command));
    outcome.unwrap_or_else(|error| {
        log::say(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Unit(args) => units::run(args),
        Command::Exec(args) => exec::run(args),
        Command::Files(args) => volumes::run(args),
        Command::Syslog(args) => syslog::run(args),
        Command::Data(args) => data::run(args),
        Command::Handover(args) => handover::run(args),
        Command::Links(args) => links::run(args),
        Command::Container(args) => foreign::run(args),
        Command::Node(args) => boot::run(args),
        Command::Secrets(args) => secrets::run(args),
        Command::Restarts(args) => cluster::restarts::run(args),
        Command::Peers(args) => cluster::peers::run(args),
        Command::Exists(args) => files::exists(args),
    }
}
