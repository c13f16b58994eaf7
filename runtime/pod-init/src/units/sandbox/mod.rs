//! Confines a process just before it turns into a unit's program. Nothing here needs a privilege.

mod calls;
mod files;
mod filter;

use anyhow::Result;
use pod_spec::native::Confinement;
use rustix::process::geteuid;
use rustix::thread::{self, CapabilitySet};
use systemd_unit::Sandbox;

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

/// Applies the rest. Before the filter of system calls holds, `report` is told what cannot be enforced.
pub fn enter(confinement: &Confinement, report: impl FnOnce(String)) -> Result<()> {
    let capabilities = thread::capabilities(None)?.effective;
    let is_mighty = geteuid().is_root() || capabilities.contains(CapabilitySet::DAC_OVERRIDE);
    let mut gaps = Vec::new();
    let rules = files::Rules::new(confinement, is_mighty, &mut gaps);
    let mut filter = calls::filter(confinement);
    if confinement.needs_setuid {
        if filter.take().is_some() || rules.is_asked_for {
            gaps = vec!["its limits on paths, system calls and the network, since it may call a setuid program. NoNewPrivileges= says that it does not".into()];
        }
    } else {
        if confinement.sandbox.no_new_privileges {
            thread::set_no_new_privs(true)?;
        }
        rules.enforce(filter.is_some(), &mut gaps)?;
    }
    if filter.is_some() && !filter::is_available() {
        filter = None;
        gaps.push(
            "its limits on system calls and the network, since this host has no seccomp".into(),
        );
    }
    if !gaps.is_empty() {
        report(format!("not enforced: {}", gaps.join("; ")));
    }
    filter.map_or(Ok(()), |it| Ok(seccompiler::apply_filter(&it)?))
}
