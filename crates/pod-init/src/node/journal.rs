//! The process beside systemd that copies the journal to the container's output.
//!
//! It also holds the main pod's lock, because systemd closes the files that it inherits. At
//! shutdown systemd spares root's processes whose name begins with `@`, so the last lines are
//! copied, and the lock outlasts every unit.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;
use std::{env, io};

use super::MARKS;
use super::config::Config;

const SOCKET: &str = "/run/systemd/journal/socket";
const PAUSE: Duration = Duration::from_millis(500);

pub fn start(config_path: &Path, lock: Option<File>) -> io::Result<()> {
    Command::new(env::current_exe()?)
        .arg0("@pod-init")
        .args(["node", "journal", "--config"])
        .arg(config_path)
        .stdin(lock.map_or_else(Stdio::null, Stdio::from))
        .spawn()
        .map(drop)
}

pub fn follow(config: &Config) -> ! {
    let mut journalctl = Command::new(&config.journalctl);
    journalctl
        .arg0("@journalctl")
        .args(["--follow", "--no-tail", "--merge", "--all", "--quiet"])
        .args(["--output=short-iso", "--no-hostname"])
        .arg(format!("--cursor-file={MARKS}/cursor"));
    loop {
        sleep(PAUSE);
        if Path::new(SOCKET).exists()
            && let Err(error) = journalctl.status()
        {
            eprintln!("pod-init: cannot run journalctl: {error}");
        }
    }
}
