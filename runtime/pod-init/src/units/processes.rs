//! The processes of a unit. Where systemd has a control group, the runner has its descendants: it
//! adopts every orphan, so none gets away. What `kubectl exec` starts is no descendant.

use std::fs;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::io::Errno;
use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus};
use systemd_unit::Exit;

/// The child that does the container's upkeep, or 0. Its session is no part of the unit.
static OUTSIDER: AtomicI32 = AtomicI32::new(0);

pub fn set_outsider(pid: Pid) {
    OUTSIDER.store(pid.as_raw_nonzero().get(), Ordering::Relaxed);
}

fn outsider() -> Option<Pid> {
    Pid::from_raw(OUTSIDER.load(Ordering::Relaxed))
}

pub fn has_outsider() -> bool {
    outsider().is_some()
}

/// The processes that have ended since the last call.
pub fn reap() -> Vec<(Pid, Exit)> {
    let ended = std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok()?);
    let ended: Vec<_> = ended.map(|(pid, status)| (pid, exit_of(status))).collect();
    if ended.iter().any(|it| Some(it.0) == outsider()) {
        OUTSIDER.store(0, Ordering::Relaxed);
    }
    ended
}

pub fn exit_of(status: WaitStatus) -> Exit {
    const CORE_DUMPED: i32 = 0x80;
    match status.terminating_signal() {
        Some(signal) if status.as_raw() & CORE_DUMPED != 0 => Exit::Dump(signal),
        Some(signal) => Exit::Signal(signal),
        None => Exit::Status(status.exit_status().unwrap_or(0) as u8),
    }
}

pub fn any_left() -> bool {
    if has_outsider() {
        return !all().is_empty();
    }
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(process::waitid(WaitId::All, options), Err(Errno::CHILD))
}

/// The parent of a process, or `None` if there is no such process.
pub fn parent(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name of the program stands in parentheses, and may hold any character.
    let (_, fields) = stat.rsplit_once(')')?;
    Pid::from_raw(fields.split_whitespace().nth(1)?.parse().ok()?)
}

pub fn is_ours(pid: Pid) -> bool {
    let runner = process::getpid();
    std::iter::successors(parent(pid), |&pid| parent(pid)).any(|pid| pid == runner)
}

pub fn is_child(pid: Pid) -> bool {
    parent(pid) == Some(process::getpid())
}

pub fn all() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter(|&pid| is_ours(pid))
        .filter(|&pid| !has_outsider() || process::getsid(Some(pid)).ok() != outsider())
        .collect()
}

pub fn signal(pids: &[Pid], number: i32) {
    let Some(signal) = process::Signal::from_named_raw(number) else {
        return;
    };
    for &pid in pids {
        // The only failure is a process that has just ended.
        let _ = process::kill_process(pid, signal);
    }
}
