//! The process beside systemd that copies the journal to the container's output.
//!
//! It also holds the locks of the volumes, because systemd closes the files that it inherits. At
//! shutdown systemd spares root's processes whose name begins with `@`, so the last lines are
//! copied, and the locks outlast every unit.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;
use std::{env, io};

use pod_spec::SystemdPod;
use pod_spec::names::MARKS;
use rustix::io::{FdFlags, fcntl_setfd};

const JOURNALS: [&str; 2] = ["/run/log/journal", "/var/log/journal"];
const PAUSE: Duration = Duration::from_millis(500);

pub fn start(locks: Vec<File>) -> io::Result<()> {
    for lock in &locks {
        // The child inherits a file that is not marked to be closed.
        fcntl_setfd(lock, FdFlags::empty())?;
    }
    Command::new(env::current_exe()?)
        .arg0("@pod-init")
        .args(["node", "journal"])
        .stdin(Stdio::null())
        .spawn()
        .map(drop)
}

pub fn follow(system: &SystemdPod) -> ! {
    let mut journalctl = Command::new(&system.journalctl);
    journalctl
        .arg0("@journalctl")
        .args(["--follow", "--no-tail", "--merge", "--all", "--quiet"])
        .args(["--output=short-iso", "--no-hostname"])
        .arg(format!("--cursor-file={MARKS}/cursor"));
    loop {
        sleep(PAUSE);
        if JOURNALS.iter().any(|root| has_journal(Path::new(root)))
            && let Err(error) = journalctl.status()
        {
            eprintln!("pod-init: cannot run journalctl: {error}");
        }
    }
}

/// A `journalctl --follow` that starts before the journal's directory exists never sees it.
fn has_journal(root: &Path) -> bool {
    let mut machines = root.read_dir().into_iter().flatten().flatten();
    machines.any(|machine| machine.path().join("system.journal").exists())
}

#[cfg(test)]
mod tests;
