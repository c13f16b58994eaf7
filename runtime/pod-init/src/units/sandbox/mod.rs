//! Confines a process just before it turns into a unit's program. Nothing here needs a privilege.

mod calls;
mod files;
mod filter;
pub mod network;

use std::os::fd::OwnedFd;

use anyhow::Result;
use pod_spec::native::Confinement;
use rustix::process::geteuid;
use rustix::thread::{self, CapabilitySet};
use systemd_unit::Sandbox;

const SETUID: &str = "not enforced: its limits on paths, system calls and the network, since it may \
    call a setuid program. NoNewPrivileges= says that it does not";
const NO_SECCOMP: &str =
    "its limits on system calls and the network, since this host has no seccomp";

/// `CapabilityBoundingSet=`. Only root can do this, and the manifest does it for any other user.
pub fn bound_capabilities(sandbox: &Sandbox) -> Result<()> {
    if !geteuid().is_root() || sandbox.capabilities.allows_all() {
        return Ok(());
    }
    let mut sets = thread::capabilities(None)?;
    for (name, capability) in sets.permitted.iter_names() {
        if !sandbox.may_have(name) {
            thread::remove_capability_from_bounding_set(capability)?;
            sets.inheritable -= capability;
        }
    }
    Ok(thread::set_capabilities(None, sets)?)
}

/// Applies the rest. Before the filter of system calls holds, `report` gets a line about what cannot be
/// enforced, or an empty one, and the file for [`network::answer`].
pub fn enter(
    confinement: &Confinement,
    report: impl FnOnce(String, Option<OwnedFd>),
) -> Result<()> {
    let capabilities = thread::capabilities(None)?.effective;
    let is_mighty = geteuid().is_root() || capabilities.contains(CapabilitySet::DAC_OVERRIDE);
    let mut gaps = Vec::new();
    let rules = files::Rules::new(confinement, is_mighty, &mut gaps);
    if confinement.needs_setuid {
        if rules.is_asked_for || calls::filter(confinement, false).is_some() {
            report(SETUID.into(), None);
        }
        return Ok(());
    }
    if confinement.sandbox.no_new_privileges {
        thread::set_no_new_privs(true)?;
    }
    let questions = confinement.is_offline.then(network::redirect).flatten();
    let mut filter = calls::filter(confinement, questions.is_some());
    rules.enforce(filter.is_some(), &mut gaps)?;
    if filter.take_if(|_| !filter::is_available()).is_some() {
        gaps.push(NO_SECCOMP.into());
    }
    let line = (!gaps.is_empty()).then(|| format!("not enforced: {}", gaps.join("; ")));
    report(line.unwrap_or_default(), questions);
    filter.map_or(Ok(()), |it| Ok(seccompiler::apply_filter(&it)?))
}
