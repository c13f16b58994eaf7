//! The stand-ins for systemd's programs in a native pod. Each refuses a flag that it does not have.

mod cat;
mod creds;
mod escape;
mod inhibit;
mod tmpfiles;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use pod_spec::names::MACHINE_TOOLS;

use crate::{syslog, units};

/// `None` if no program of systemd has this name.
pub fn run(name: &str) -> Option<Result<ExitCode>> {
    Some(match name {
        "systemctl" => units::systemctl::stand_in(),
        "systemd-cat" => cat::run(),
        "systemd-creds" => creds::run(),
        "systemd-escape" => escape::run(),
        "systemd-inhibit" => inhibit::run(),
        "systemd-notify" => units::notify::stand_in(),
        "systemd-tmpfiles" => tmpfiles::run(),
        _ if MACHINE_TOOLS.contains(&name) => {
            let reason = "it needs the daemons of systemd, which a native pod does not have";
            // The caller may have thrown the error away.
            let _ = syslog::send(name, reason.as_bytes());
            Err(anyhow!("{name}: {reason}"))
        }
        _ => return None,
    })
}
