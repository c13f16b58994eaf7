//! The processes of a unit. Where systemd has a control group, the runner has its descendants: it
//! adopts every orphan, so none gets away. What `kubectl exec` starts is no descendant.

use std::fs;

use rustix::io::Errno;
use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions};
use systemd_unit::Exit;

/// The processes that have ended since the last call.
pub fn reap() -> Vec<(Pid, Exit)> {
    const CORE_DUMPED: i32 = 0x80;
    let ended = std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok()?);
    ended
        .map(|(pid, status)| match status.terminating_signal() {
            Some(signal) if status.as_raw() & CORE_DUMPED != 0 => (pid, Exit::Dump(signal)),
            Some(signal) => (pid, Exit::Signal(signal)),
            None => (pid, Exit::Status(status.exit_status().unwrap_or(0) as u8)),
        })
        .collect()
}

pub fn any_left() -> bool {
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
